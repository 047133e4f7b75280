#!lua flags=allow-oom
-- Tie the shard to Kafka, unless it is tied already and either whole or being rebuilt. One that has
-- hashed nothing yet takes on `input.secret`, and a new id, so that every process looks again.
--include lib/prelude
local reason = call('HGET', P .. 'site', 'unavailable')
if call('HEXISTS', META, 'kafka') == 1 and (not reason or reason == input.why) then return 0 end
call('HSET', META, 'kafka', 1)
call('HDEL', META, 'awaits', 'gaps')
local is_blank = call('EXISTS', P .. 'history', P .. 'active', P .. 'erased', RULES, P .. 'names') == 0
if is_blank and call('HGET', META, 'secret') ~= input.secret then
  call('HSET', META, 'secret', input.secret, 'id', input.id)
end
if input.targets == '{}' then
  call('HDEL', P .. 'site', 'unavailable')
else
  call('HSET', META, 'rebuild_targets', input.targets, 'awaits', 'facts')
  call('HSET', P .. 'site', 'unavailable', input.why)
end
return 1
