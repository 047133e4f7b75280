#!lua flags=allow-oom
-- Open the store for reads once a rebuild has reached the offsets that the log had at its start.
--include lib/prelude
if call('HGET', P .. 'site', 'unavailable') ~= input.why then return 0 end
for partition, target in pairs(cjson.decode(call('HGET', META, 'rebuild_targets'))) do
  if (tonumber(call('HGET', P .. 'offsets', partition)) or 0) < target then return 0 end
end
if call('EXISTS', P .. 'erasing') == 1 then return 0 end
call('HDEL', P .. 'site', 'unavailable')
call('HDEL', META, 'rebuild_targets')
return 1
