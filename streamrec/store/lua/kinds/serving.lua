-- `serving` has the operator's latest record of each name. `site` has the default and the experiment that
-- runs, for readers. `exposures` has each experiment's id, by the time from which its pages are kept.
local function replan()
  call('HSET', P .. 'replanning', 'refreshed', 0, 'idle', 0)
end

function APPLY.serving(text)
  local new, old, running = cjson.decode(text), nil, nil
  old = call('HGET', P .. 'serving', new.name)
  old = old and cjson.decode(old)
  if old and new.timestamp <= old.timestamp then return end
  call('HSET', P .. 'serving', new.name, text)
  replan()
  if new.type == 'default' then return call('HSET', P .. 'site', 'default', text) end
  if old then call('ZADD', P .. 'exposures', 0, old.id) end
  call('ZADD', P .. 'exposures', new.is_deleted and 0 or new.stopped_at or '+inf', new.id)
  for _, other in ipairs(call('HVALS', P .. 'serving')) do
    local record = cjson.decode(other)
    if record.id and not record.stopped_at and (not running or record.timestamp > running.timestamp) then
      running, text = record, other
    end
  end
  if running then call('HSET', P .. 'site', 'experiment', text) else call('HDEL', P .. 'site', 'experiment') end
end
