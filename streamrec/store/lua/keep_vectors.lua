#!lua
-- Each of `input` is a post's id, a title and its vector. A new title and expiry take a vector away.
--include lib/prelude lib/record
for _, post in ipairs(input) do
  local record = call('GET', P .. 'post:' .. post[1])
  if record and cjson.decode(record)[TITLE] == post[2] then call('HSET', P .. 'vectors', post[1], post[3]) end
end
return 1
