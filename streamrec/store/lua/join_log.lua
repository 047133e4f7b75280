#!lua flags=allow-oom
-- Tie the store to Kafka, unless it is tied already and either whole or being rebuilt.
--include prelude
local reason = call('HGET', P .. 'site', 'unavailable')
if call('HEXISTS', P .. 'meta', 'kafka') == 1 and (not reason or reason == input.why) then return 0 end
call('HSET', P .. 'meta', 'kafka', 1)
if input.targets == '{}' then
  call('HDEL', P .. 'site', 'unavailable')
else
  call('HSET', P .. 'meta', 'rebuild_targets', input.targets)
  call('HSET', P .. 'site', 'unavailable', input.why)
end
return 1
