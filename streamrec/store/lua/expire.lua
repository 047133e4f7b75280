#!lua flags=allow-oom
-- One small step of expiry. Returns 1 if there may be more to do.
--include lib/ledger lib/scan
local budget, horizon = 600, now - history_seconds

local function older(set, time)
  return call('ZRANGEBYSCORE', P .. set, '-inf', time, 'LIMIT', 0, math.max(budget, 0))
end

-- After the live window has grown, the posts that it now covers go back into the hot sets.
local function revive(done)
  local posts = call('ZREVRANGE', P .. 'history', done, done + 299, 'WITHSCORES')
  for i = 1, #posts, 2 do enter_hot(posts[i], read_post(posts[i])) end
  if #posts == 600 and tonumber(posts[600]) > now - live_seconds then
    call('HINCRBY', P .. 'site', 'revived', 300)
    budget = 0
  else
    call('HDEL', P .. 'site', 'revived')
  end
end

local function expire_post(id)
  leave_hot(id, read_post(id))
  drop_author(id)
  call('UNLINK', P .. 'post:' .. id)
  for _, map in ipairs({'places', 'vectors'}) do call('HDEL', P .. map, id) end
  for _, set in ipairs({'history', 'changed:posts', 'changed:tallies'}) do call('ZREM', P .. set, id) end
  if SHARDS > 1 then
    for _, map in ipairs({'totals', 'net'}) do call('HDEL', P .. map, id) end
    call('ZREM', P .. 'changed:totals', id)
  end
  call('HSET', META, 'horizon', horizon)
end

-- A vote is kept as long as its post. One that waits for its post goes by its own time, as a post is
-- older than its votes, or by its arrival if it has none.
local function kept_from(user, id, entry, place)
  if place then return (struct.unpack('<d', place)) end
  local arrived, time = call('ZSCORE', P .. 'pending:' .. id, user), struct.unpack(ENTRY, entry)
  return not arrived and -math.huge or (time > 0 and time or arrived / 1e6)
end

-- Go on through one user's ledger. `oldest` says when it is next worth a look; a little slack keeps
-- a busy user's from being read all the time.
local function sweep(user, cursor)
  if cursor == '0' then
    call('ZREM', P .. 'oldest', user)
    forget_pages(user, horizon)
  end
  local scan, ids, next_at = scan_on('HSCAN', LEDGER .. user, cursor, 300), {}, math.huge
  for i = 1, #scan[2], 2 do ids[#ids + 1] = scan[2][i]:sub(2) end
  for i, place in ipairs(call_on(ids, 'HMGET', P .. 'places')) do
    local id = ids[i]
    local time = kept_from(user, id, scan[2][2 * i], place)
    if time > horizon then
      next_at = math.min(next_at, time)
    else
      drop_action(user, scan[2][2 * i - 1]:sub(1, 1), id, scan[2][2 * i])
    end
  end
  if next_at < math.huge then
    call('ZADD', P .. 'oldest', 'LT', math.max(next_at, horizon + history_seconds / 100), user)
  end
  if scan[1] == '0' then call('HDEL', P .. 'sweeping', user) else call('HSET', P .. 'sweeping', user, scan[1]) end
  budget = budget - 1 - #ids
end

local function shelve_if_away(user)
  local active_at = tonumber(call('ZSCORE', P .. 'active', user)) or 0
  if active_at > now - SHARED.dormant_seconds then return call('ZADD', P .. 'stored', active_at, user) end
  call('ZREMRANGEBYSCORE', P .. 'shown:' .. user, '-inf', now - live_seconds)
  local feed = call('GET', P .. 'feed:' .. user)
  shelve_feed(user, feed and cjson.encode(cjson.decode(feed).favourites))
end

-- After the operator has changed what is served, every stored feed counts as aged.
local function age_feeds(set, cursor)
  local scan, aged = scan_on('ZSCAN', P .. set, cursor, 500), {}
  for i = 1, #scan[2], 2 do add_pair(aged, 0, scan[2][i]) end
  call_on(aged, 'ZADD', P .. set, 'XX')
  if scan[1] == '0' then call('HDEL', P .. 'replanning', set) else call('HSET', P .. 'replanning', set, scan[1]) end
  budget = 0
end

local revived = tonumber(call('HGET', P .. 'site', 'revived'))
if revived then revive(revived) end
for _, id in ipairs(older('live', now - live_seconds)) do
  leave_hot(id, read_post(id))
  budget = budget - 1
end
for _, id in ipairs(older('history', horizon)) do
  expire_post(id)
  budget = budget - 1
end
while budget > 0 do -- so no post that is due to go is left
  local user, cursor = unpack(call('HRANDFIELD', P .. 'sweeping', 1, 'WITHVALUES'))
  user = user or call('ZRANGEBYSCORE', P .. 'oldest', '-inf', horizon, 'LIMIT', 0, 1)[1]
  if not user then break end
  sweep(user, cursor or '0')
end
for _, user in ipairs(older('stored', now - SHARED.dormant_seconds)) do
  if budget <= 0 then break end
  shelve_if_away(user)
  budget = budget - 10
end
for _, user in ipairs(older('active', horizon)) do
  drop_feed(user)
  call('UNLINK', P .. 'seen:' .. user)
  forget_pages(user, horizon)
  call('ZREM', P .. 'active', user)
  budget = budget - 1
end
for _, id in ipairs(older('exposures', horizon)) do
  local key = P .. 'exposed:' .. id
  for _, user in ipairs(call('SPOP', key, math.max(budget, 0))) do
    call('UNLINK', key .. ':' .. user)
    budget = budget - 1
  end
  if call('EXISTS', key) == 0 then call('ZREM', P .. 'exposures', id) end
end
local set, cursor = unpack(call('HRANDFIELD', P .. 'replanning', 1, 'WITHVALUES'))
if set then age_feeds(set, cursor) end
commit()
return budget <= 0 and 1 or 0
