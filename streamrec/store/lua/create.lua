#!lua
-- Create an empty store unless there is one. ARGV: key prefix, then `meta` and `site` as JSON.
if redis.call('HEXISTS', ARGV[1] .. 'meta', 'id') == 1 then return 0 end
for i, name in ipairs({'meta', 'site'}) do
  for field, value in pairs(cjson.decode(ARGV[1 + i])) do
    redis.call('HSET', ARGV[1] .. name, field, value)
  end
end
return 1
