-- `shown:<user>` has their latest pages, each as ranking/site/impressions.py reads it. A page of an
-- experiment is also in `exposed:<id>:<user>`, and its user in `exposed:<id>`.
local MOST_EXPOSURES, MOST_EXPERIMENTS, UNKNOWN_SECONDS = 5000, 200, 86400

local function expose(user, time, id, exposure)
  local key, horizon = P .. 'exposed:' .. id, now - history_seconds
  if not call('ZSCORE', P .. 'exposures', id) then -- its record may be on its way
    if call('ZCARD', P .. 'exposures') >= MOST_EXPERIMENTS then return end
    call('ZADD', P .. 'exposures', horizon + UNKNOWN_SECONDS, id)
  end
  call('SADD', key, user)
  call('ZADD', key .. ':' .. user, time, exposure)
  call('ZREMRANGEBYSCORE', key .. ':' .. user, '-inf', horizon)
  call('ZREMRANGEBYRANK', key .. ':' .. user, 0, -MOST_EXPOSURES - 1)
end

function APPLY.shown(user, hash, time, page, id, exposure)
  local key = P .. 'shown:' .. user
  if is_erased(hash, time) then return end
  if id then expose(user, time, id, exposure) end
  note_activity(user, time)
  if time <= now - live_seconds or call('ZADD', key, time, page) == 0 then return end
  due[user] = true
  call('ZREMRANGEBYSCORE', key, '-inf', now - live_seconds)
  call('ZREMRANGEBYRANK', key, 0, -SHARED.pages_kept - 1)
end

table.insert(FORGET, forget_pages)
