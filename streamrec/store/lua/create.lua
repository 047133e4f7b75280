#!lua
-- Create an empty shard unless there is one. KEYS: `meta`, `never` and `site`. ARGV: the fields of
-- the first and the last, as JSON.
if redis.call('HEXISTS', KEYS[1], 'id') == 1 then return 0 end
for i, key in ipairs({KEYS[1], KEYS[3]}) do
  for field, value in pairs(cjson.decode(ARGV[i])) do redis.call('HSET', key, field, value) end
end
return 1
