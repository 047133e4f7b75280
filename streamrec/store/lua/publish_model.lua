#!lua
-- Store a model, ARGV[5], and end the trainer's lease. It is fenced twice: the lease must still be
-- this trainer's, and the model must follow the stored one. Returns 1 if it was stored.
--include prelude
if call('GET', P .. 'trainer') ~= input.token then return 0 end
call('DEL', P .. 'trainer')
local field = input.name .. '_version'
if ARGV[5] == '' or (call('HGET', P .. 'meta', field) or '') ~= input.follows then return 0 end
call('HSET', P .. 'models', input.name, ARGV[5])
call('HSET', P .. 'meta', field, input.token, input.name .. '_at', ARGV[3])
return 1
