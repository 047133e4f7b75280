#!lua
-- Store the feeds, ARGV[5] onwards, of the users whose lease still holds. An empty feed is a
-- removal. Returns 1 or 0 for each. A changed feed has no digest until it has been published.
--include prelude
local stored, token = {}, tonumber(input.token)
for i, feed in ipairs(input.feeds) do
  local user, published, active_at = unpack(feed)
  local holds = tonumber(call('ZSCORE', P .. 'leased', user)) == token
    and call('SISMEMBER', P .. 'republish', user) == 0
    and call('HEXISTS', P .. 'erasing', user) == 0
    and has_history(user) == (ARGV[4 + i] ~= '')
  if holds and ARGV[4 + i] == '' then
    call('UNLINK', P .. 'feed:' .. user)
    call('HDEL', P .. 'published', user)
    for _, set in ipairs({'active', 'refreshed'}) do call('ZREM', P .. set, user) end
  elseif holds then
    call('SET', P .. 'feed:' .. user, ARGV[4 + i])
    call('HSET', P .. 'published', user, published)
    call('ZADD', P .. 'active', 'GT', active_at, user)
    call('ZADD', P .. 'refreshed', ARGV[3], user)
  end
  stored[i] = holds and 1 or 0
end
return stored
