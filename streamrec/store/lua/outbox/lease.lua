#!lua
-- Lease users whose feeds are due, oldest mark first, or else active users whose feeds have aged.
-- An event during the lease marks the user again, so finishing never clears a newer mark.
--include lib/context
local ACTIVE_SECONDS, IN_FLIGHT_SECONDS, EAGER_FEEDS_PER_SECOND = 86400, 2, 50
local micros = server_micros()
local token = string.format('%.0f', micros + input.lease_seconds * 1e6) -- also the deadline
local leased, bytes_left = {}, 400000

for _, user in ipairs(call('ZRANGEBYSCORE', P .. 'leased', '-inf', micros, 'LIMIT', 0, 1000)) do
  call('ZREM', P .. 'leased', user)
  call('SADD', P .. 'republish', user)
  call('ZADD', P .. 'due', 'LT', now - input.lease_seconds, user)
end
local any_tombstone = call('EXISTS', P .. 'tombstones') == 1

local function lease(user, marked_at)
  if call('ZADD', P .. 'leased', 'NX', token, user) == 0 then return end
  call('ZREM', P .. 'due', user)
  local published = call('HGET', P .. 'published', user) or '0:'
  if call('SREM', P .. 'republish', user) == 1 then published = published:match('%d+:') end
  local is_erased, known = any_tombstone and call('SISMEMBER', P .. 'tombstones', user) == 1, context(user)
  bytes_left = bytes_left - #(known[1] or '') - #(known[2] or '') - #known[3]
  leased[#leased + 1] = {user, marked_at, published, is_erased, has_history(user) and known}
end

-- Where workers publish to Kafka, a process that cannot must leave the marks to them.
local may_lease = input.publishes or call('HEXISTS', META, 'kafka') == 0
if may_lease and call('HEXISTS', P .. 'site', 'unavailable') == 0 then
  local busy = math.min(call('ZCARD', P .. 'leased'), 2000)
  local due = call('ZRANGE', P .. 'due', 0, input.limit + busy, 'WITHSCORES')
  for i = 1, #due, 2 do
    if #leased >= input.limit or bytes_left <= 0 then break end
    lease(due[i], due[i + 1])
  end
  local spare = #leased == 0 and math.min(input.limit, input.spare) or 0
  -- New posts reach feeds before they age, on a site small enough for that to cost little.
  local round_seconds = math.max(call('ZCARD', P .. 'refreshed') / EAGER_FEEDS_PER_SECOND, 1)
  local posts_at = (tonumber(call('HGET', META, 'posts_at')) or 0) + IN_FLIGHT_SECONDS
  local aged = math.max(now - input.refresh_seconds, math.min(now - round_seconds, posts_at))
  for _, user in ipairs(call('ZRANGEBYSCORE', P .. 'refreshed', '-inf', aged, 'LIMIT', 0, spare)) do
    if bytes_left <= 0 then break end
    call('ZREM', P .. 'refreshed', user)
    if (tonumber(call('ZSCORE', P .. 'active', user)) or 0) > now - ACTIVE_SECONDS then
      lease(user, '')
    end
  end
end
return {token, leased}
