#!lua flags=allow-oom
-- Tie the store to Kafka, unless it is tied already and either whole or being rebuilt.
--include lib/prelude
local reason = call('HGET', P .. 'site', 'unavailable')
if call('HEXISTS', META, 'kafka') == 1 and (not reason or reason == input.why) then return 0 end
call('HSET', META, 'kafka', 1)
if input.targets == '{}' then
  call('HDEL', P .. 'site', 'unavailable')
else
  call('HSET', META, 'rebuild_targets', input.targets)
  call('HSET', P .. 'site', 'unavailable', input.why)
end
return 1
