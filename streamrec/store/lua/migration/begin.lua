#!lua flags=allow-oom
-- Claim a store of format 1. Its new id stops every script of the earlier release, which on looking
-- again finds a format that it does not know. KEYS: `meta` and `erasing`. ARGV: the id, the position.
if redis.call('HGET', KEYS[1], 'format') ~= '1' then return 0 end
redis.call('HSET', KEYS[1], 'format', 2, 'id', ARGV[1], 'migration', ARGV[2], 'head', 0, 'pending_votes', 0)
for _, user in ipairs(redis.call('HKEYS', KEYS[2])) do
  redis.call('HSET', KEYS[2], user, redis.call('HGET', KEYS[2], user):sub(1, 8) .. '0')
end
return 1
