#!lua
-- Create an empty store unless there is one. KEYS: `meta` and `site`. ARGV: their fields as JSON.
if redis.call('HEXISTS', KEYS[1], 'id') == 1 then return 0 end
for i, key in ipairs(KEYS) do
  for field, value in pairs(cjson.decode(ARGV[i])) do redis.call('HSET', key, field, value) end
end
return 1
