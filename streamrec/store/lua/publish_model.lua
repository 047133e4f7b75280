#!lua
-- Store a model, ARGV[4], and end the trainer's lease. It is fenced twice: the lease must still be
-- this trainer's, and the model must follow the stored one. A copy from another shard, which has
-- `input.version`, needs no lease. Returns 1 if it was stored.
--include lib/prelude
if not input.version then
  if call('GET', P .. 'trainer') ~= input.token then return 0 end
  call('DEL', P .. 'trainer')
end
local field = input.name .. '_version'
if ARGV[4] == '' or (call('HGET', META, field) or '') ~= input.follows then return 0 end
local at = input.at or string.format('%.6f', math.max(now, (call('HGET', META, input.name .. '_at') or 0) + 1e-3))
call('HSET', P .. 'models', input.name, ARGV[4])
call('HSET', META, field, input.version or input.token, input.name .. '_at', at)
return 1
