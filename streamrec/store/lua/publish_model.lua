#!lua
-- Store a model, ARGV[4], and end the trainer's lease. It is fenced twice: the lease must still be
-- this trainer's, and the model must follow the stored one. Returns 1 if it was stored.
--include lib/prelude
if call('GET', P .. 'trainer') ~= input.token then return 0 end
call('DEL', P .. 'trainer')
local field = input.name .. '_version'
if ARGV[4] == '' or (call('HGET', META, field) or '') ~= input.follows then return 0 end
call('HSET', P .. 'models', input.name, ARGV[4])
call('HSET', META, field, input.token, input.name .. '_at', ARGV[2])
return 1
