#!lua flags=allow-oom
-- Record a topic's id. If it had another, the topic was made anew, and its offsets mean nothing.
-- Returns 1 in that case.
--include lib/prelude
local known = call('HGET', P .. 'topics', input.topic)
if known == input.id then return 0 end
call('HSET', P .. 'topics', input.topic, input.id)
if not known then return 0 end
local targets = cjson.decode(call('HGET', META, 'rebuild_targets') or '{}')
for _, partition in ipairs(call('HKEYS', P .. 'offsets')) do
  if partition:match('^(.*):') == input.topic then call('HDEL', P .. 'offsets', partition) end
end
for partition in pairs(targets) do
  if partition:match('^(.*):') == input.topic then
    targets[partition] = 0
    call('HSET', META, 'rebuild_targets', cjson.encode(targets))
  end
end
return 1
