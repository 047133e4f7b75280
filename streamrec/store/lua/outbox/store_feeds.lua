#!lua
-- Store the feeds, ARGV[4] onwards, of the users whose lease still holds. An empty feed is a
-- removal. Returns 1 or 0 for each. A changed feed has no digest until it has been published.
--include lib/prelude
local users, token, stored = input.users, tonumber(input.token), {}
local deadlines, active = call_on(users, 'ZMSCORE', P .. 'leased'), call_on(users, 'ZMSCORE', P .. 'active')
local is_unsure, is_erasing = call_on(users, 'SMISMEMBER', P .. 'republish'), call_on(users, 'HMGET', P .. 'erasing')
local published, refreshed, present, present_users, later, ACTIVE_SECONDS = {}, {}, {}, {}, {}, 86400
local idle = {}
for i, user in ipairs(users) do
  local feed, version, favourites, acted_at = ARGV[3 + i], unpack(input.feeds[i])
  local active_at = math.max(active[i] or (acted_at == 0 and now or 0), acted_at)
  local holds = tonumber(deadlines[i]) == token and is_unsure[i] == 0 and not is_erasing[i]
    and (feed ~= '' or not has_history(user))
  if holds and feed ~= '' and active_at ~= tonumber(active[i]) then add_pair(later, active_at, user) end
  if holds and feed == '' then
    drop_feed(user)
    call('ZREM', P .. 'active', user)
  elseif holds and active_at > now - SHARED.dormant_seconds then
    call('SET', P .. 'feed:' .. user, feed)
    add_pair(published, user, version)
    if active_at > now - ACTIVE_SECONDS then add_pair(refreshed, ARGV[2], user) else idle[#idle + 1] = user end
    add_pair(present, active_at, user)
    present_users[#present_users + 1] = user
  elseif holds then
    add_pair(published, user, version)
    shelve_feed(user, favourites)
  end
  stored[i] = holds and 1 or 0
end
call_on(later, 'ZADD', P .. 'active')
call_on(published, 'HSET', P .. 'published')
call_on(refreshed, 'ZADD', P .. 'refreshed')
call_on(present_users, 'ZREM', P .. 'idle')
call_on(idle, 'ZREM', P .. 'refreshed')
for _, user in ipairs(idle) do call('ZADD', P .. 'idle', ARGV[2], user) end
call_on(present, 'ZADD', P .. 'stored', 'NX')
call_on(present_users, 'HDEL', FAVOURITES)
return stored
