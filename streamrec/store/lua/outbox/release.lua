#!lua flags=allow-oom
-- End leases, recording what was published. Where a lease was lost, or its feed was not stored, this
-- worker's record may have overtaken a newer one, so the user's feed is published once more.
--include lib/prelude
local token = tonumber(input.token)
for _, feed in ipairs(input.feeds) do
  local user, published, done, is_erased = unpack(feed)
  local holds = tonumber(call('ZSCORE', P .. 'leased', user)) == token
  if holds then call('ZREM', P .. 'leased', user) end
  if not (holds and done) then
    call('SADD', P .. 'republish', user)
    call('ZADD', P .. 'due', 'NX', ARGV[2], user)
  else
    if is_erased then call('SREM', P .. 'tombstones', user) end
    if published ~= '' and call('HEXISTS', P .. 'published', user) == 1 then
      call('HSET', P .. 'published', user, published)
    end
  end
end
if input.published > 0 then call('HINCRBY', META, 'feeds', input.published) end
return 1
