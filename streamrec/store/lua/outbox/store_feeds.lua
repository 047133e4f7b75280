#!lua
-- Store the feeds, ARGV[4] onwards, of the users whose lease still holds. An empty feed is a
-- removal. Returns 1 or 0 for each. A changed feed has no digest until it has been published.
--include lib/prelude
local stored, token = {}, tonumber(input.token)
for i, feed in ipairs(input.feeds) do
  local user, published, favourites = unpack(feed)
  local holds = tonumber(call('ZSCORE', P .. 'leased', user)) == token
    and call('SISMEMBER', P .. 'republish', user) == 0
    and call('HEXISTS', P .. 'erasing', user) == 0
    and has_history(user) == (ARGV[3 + i] ~= '')
  if holds and ARGV[3 + i] == '' then
    drop_feed(user)
    call('ZREM', P .. 'active', user)
  elseif holds then
    local active_at = call('ZSCORE', P .. 'active', user)
    if active_at then call('HSET', P .. 'published', user, published) end
    if active_at and tonumber(active_at) > now - SHARED.dormant_seconds then
      call('SET', P .. 'feed:' .. user, ARGV[3 + i])
      call('ZADD', P .. 'refreshed', ARGV[2], user)
      if call('ZADD', P .. 'stored', 'NX', active_at, user) == 1 then call('HDEL', FAVOURITES, user) end
    elseif active_at then
      call('UNLINK', P .. 'feed:' .. user)
      for _, set in ipairs({'stored', 'refreshed'}) do call('ZREM', P .. set, user) end
      call('HSET', FAVOURITES, user, favourites)
    end
  end
  stored[i] = holds and 1 or 0
end
return stored
