#!lua flags=allow-oom
-- A rebuild goes up to the offsets that the log had at its start, first in the facts topic. Returns 1
-- once it has reached them all, and with `input.opens` then opens the shard for reads.
--include lib/prelude
if call('HGET', P .. 'site', 'unavailable') ~= input.why then return 0 end
local lacking = {}
for partition, target in pairs(cjson.decode(call('HGET', META, 'rebuild_targets'))) do
  if (tonumber(call('HGET', P .. 'offsets', partition)) or 0) < target then
    lacking[partition:match('^(.*):')] = true
  end
end
if not lacking[input.facts] then call('HDEL', META, 'awaits') end
if next(lacking) or call('EXISTS', P .. 'erasing', P .. 'disowning', P .. 'reshelving', P .. 'recounting') > 0 then return 0 end
if input.opens then
  call('HDEL', P .. 'site', 'unavailable')
  call('HDEL', META, 'rebuild_targets')
end
return 1
