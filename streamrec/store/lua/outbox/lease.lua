#!lua
-- Lease users whose feeds are due, oldest mark first, or else those whose stored feeds have aged.
-- An event during the lease marks the user again, so finishing never clears a newer mark.
--include lib/context
local IN_FLIGHT_SECONDS = 2
local micros = server_micros()
local token = string.format('%.0f', micros + input.lease_seconds * 1e6) -- also the deadline
local leased, bytes_left = {}, 400000

for _, user in ipairs(call('ZRANGEBYSCORE', P .. 'leased', '-inf', micros, 'LIMIT', 0, 1000)) do
  call('ZREM', P .. 'leased', user)
  call('SADD', P .. 'republish', user)
  call('ZADD', P .. 'due', 'LT', now - input.lease_seconds, user)
end

-- Lease as many of these users, each followed by a score, as the limits allow.
local function lease(found, are_due)
  local users, taken, deadlines, oldest, live_seconds = {}, {}, {}, {}, windows()
  for i = 1, #found, 2 do users[#users + 1] = found[i] end
  local is_leased = call_on(users, 'ZMSCORE', P .. 'leased')
  for i, user in ipairs(users) do
    if #leased >= input.limit or bytes_left <= 0 then break end
    if not is_leased[i] then
      local known = context(user)
      local is_known = known[1] ~= '' or has_history(user)
      bytes_left = bytes_left - #(known[1] or '') - #(known[2] or '') - #known[3] - #known[5]
      leased[#leased + 1], taken[#taken + 1] = {user, are_due and found[2 * i], is_known and known}, user
      add_pair(deadlines, token, user)
      if are_due and known[1] ~= '' then add_pair(oldest, found[2 * i] - live_seconds, user) end
    end
  end
  call_on(deadlines, 'ZADD', P .. 'leased')
  call_on(oldest, 'ZADD', P .. 'oldest', 'LT')
  call_on(taken, 'ZREM', P .. 'due')
  local published = call_on(taken, 'HMGET', P .. 'published')
  local is_unsure = call_on(taken, 'SMISMEMBER', P .. 'republish')
  local is_erased = call_on(taken, 'SMISMEMBER', P .. 'tombstones')
  call_on(taken, 'SREM', P .. 'republish')
  for i, user in ipairs(leased) do
    user[4], user[5] = published[i] or '0:', is_erased[i]
    if is_unsure[i] == 1 then user[4] = user[4]:match('%d+:') end
  end
end

-- New posts reach feeds before they age, on a site small enough for that to cost little. The feeds in
-- `idle`, of users who have been away for a day, are never renewed faster than that cost allows.
local function aged_users(set, most)
  local round_seconds = math.max(call('ZCARD', P .. set) * SHARDS / SHARED.eager_feeds_per_second, 1)
  local posts_at = (tonumber(call('HGET', META, 'posts_at')) or 0) + IN_FLIGHT_SECONDS
  local oldest = now - (set == 'idle' and math.max(input.refresh_seconds, round_seconds) or input.refresh_seconds)
  local aged = math.max(oldest, math.min(now - round_seconds, posts_at))
  return call('ZRANGEBYSCORE', P .. set, '-inf', aged, 'WITHSCORES', 'LIMIT', 0, most)
end

-- Where workers publish to Kafka, a process that cannot must leave the marks to them.
local may_lease = input.publishes or call('HEXISTS', META, 'kafka') == 0
if may_lease and call('HEXISTS', P .. 'site', 'unavailable') == 0 then
  local busy = math.min(call('ZCARD', P .. 'leased'), 2000)
  lease(call('ZRANGE', P .. 'due', 0, input.limit + busy, 'WITHSCORES'), true)
  for _, set in ipairs({'refreshed', 'idle'}) do
    if #leased == 0 then lease(aged_users(set, math.min(input.limit, input.spare)), false) end
  end
end
return {token, leased}
