-- A user's ledger has a field for each action: its kind's letter and the post's id. Every script
-- that changes the ledger or a post ends with `commit`.
--include lib/shelves lib/entry
local VOTED, WROTE = SHARED.voted, SHARED.wrote
local LEDGER, HIDDEN, RECENT = P .. 'ledger:', P .. 'hidden:', P .. 'recent:'
-- `uncounted:<user>` has the fields of their ledger that tallies leave out. `irregular` has everyone
-- who may have one: '1' if they are suspended, and '0' until the last is counted again.
local UNCOUNTED, any_uncounted = P .. 'uncounted:', call('EXISTS', P .. 'irregular') == 1
local MOST_ADDITIONS = 300 -- to a user's `recent`, which is then made afresh
local posted, due, newest, oldest, waiting, arrival = {}, {}, {}, {}, 0, nil

local function is_later(version, tie, old_version, old_tie)
  return version > old_version or (version == old_version and tie > old_tie)
end

-- `hidden:<user>` is what the read function may know: which posts to leave out, and not why.
local function entries_on(user, id)
  local fields = {}
  for i, letter in ipairs(SHARED.letters) do fields[i] = letter .. id end
  return call('HMGET', LEDGER .. user, unpack(fields))
end

local function rehide(user, id)
  local is_hidden = call('HEXISTS', LEDGER .. user, WROTE .. id) == 1
  for _, entry in ipairs(entries_on(user, id)) do is_hidden = is_hidden or (entry and entry:byte(9) ~= 0) end
  if is_hidden then call('HSET', HIDDEN .. user, id, '1') else call('HDEL', HIDDEN .. user, id) end
end

-- An action's post may leave the history at `kept_from`.
local function note_activity(user, time, kept_from)
  newest[user] = math.max(newest[user] or 0, time > 0 and time or now)
  if kept_from then oldest[user] = math.min(oldest[user] or kept_from, kept_from) end
end

local function add_to_recent(user, field, entry)
  local length = call('RPUSHX', RECENT .. user, field .. END .. entry .. END)
  if length == 0 or length > MOST_ADDITIONS then drop_recent(user) end
end

local function drop_standing(user)
  call('SREM', P .. 'earned', user)
  for _, map in ipairs({'suspects', 'revaluing'}) do call('HDEL', P .. map, user) end
end

local function drop_entry(user, letter, id)
  call('HDEL', LEDGER .. user, letter .. id)
  drop_recent(user)
  rehide(user, id)
  if call('EXISTS', LEDGER .. user) == 1 then return end
  call('ZREM', P .. 'oldest', user)
  drop_standing(user)
end

-- Votes whose post is unknown stand in line: in `pending:<post>` by their arrival, and the posts in
-- `pending` by their first. An arrival is the time in microseconds, and grows with every call.
local function begin_waiting(id, users)
  if not arrival then
    arrival = string.format('%.0f', math.max((call('HGET', META, 'arrival') or 0) + 1, now * 1e6))
    call('HSET', META, 'arrival', arrival)
  end
  local line = {}
  for _, user in ipairs(users) do add_pair(line, arrival, user) end
  waiting = waiting + call('ZADD', P .. 'pending:' .. id, 'NX', unpack(line))
  call('ZADD', P .. 'pending', 'NX', arrival, id)
end

-- The voters' feeds were made without this post, so some of them are due again. Their votes now leave
-- with the post.
local most_woken, any_waiting = 1500, call('EXISTS', P .. 'pending') == 1
local function end_waiting(id, kept_from)
  if any_waiting and call('ZREM', P .. 'pending', id) == 1 then
    for _, user in ipairs(call('ZRANGEBYSCORE', P .. 'pending:' .. id, 0, '+inf', 'LIMIT', 0, most_woken)) do
      due[user], most_woken = true, most_woken - 1
      oldest[user] = math.min(oldest[user] or kept_from, kept_from)
    end
    waiting = waiting - call('ZCARD', P .. 'pending:' .. id)
    call('UNLINK', P .. 'pending:' .. id)
  end
end

local function has_entry(user, id)
  for _, entry in ipairs(entries_on(user, id)) do
    if entry then return true end
  end
end

-- A vote or an interaction. A user waits for a post once, however many they have on it.
local function drop_action(user, letter, id, entry)
  if not tallies[id] then open_tallies({id}) end
  if not any_uncounted or call('SREM', UNCOUNTED .. user, letter .. id) == 0 then count(id, -1, as_counted(entry)) end
  drop_entry(user, letter, id)
  if not places[id] and not has_entry(user, id) and call('ZREM', P .. 'pending:' .. id, user) == 1 then
    waiting = waiting - 1
    local first = call('ZRANGE', P .. 'pending:' .. id, 0, 0, 'WITHSCORES')[2]
    if first then call('ZADD', P .. 'pending', first, id) else call('ZREM', P .. 'pending', id) end
  end
end

-- Replace an entry by one that differs only in how it is counted.
local function restate_action(user, field, old, new)
  local id = field:sub(2)
  if new == old then return end
  call('HSET', LEDGER .. user, field, new)
  if any_uncounted and call('SISMEMBER', UNCOUNTED .. user, field) == 1 then return end
  if not tallies[id] then open_tallies({id}) end
  count(id, -1, as_counted(old))
  count(id, 1, as_counted(new))
end

local function forget_pages(user, time)
  call('ZREMRANGEBYSCORE', P .. 'shown:' .. user, '-inf', time)
  for _, id in ipairs(call('ZRANGE', P .. 'exposures', 0, -1)) do
    local key = P .. 'exposed:' .. id
    call('ZREMRANGEBYSCORE', key .. ':' .. user, '-inf', time)
    if call('EXISTS', key .. ':' .. user) == 0 then call('SREM', key, user) end
  end
end

local function add_authorship(user, id, created)
  local entry = struct.pack(ENTRY, created, SHARED.wrote_value)
  call('HSET', LEDGER .. user, WROTE .. id, entry)
  call('HSET', HIDDEN .. user, id, '1')
  if call('SISMEMBER', P .. 'recents', user) == 1 then add_to_recent(user, WROTE .. id, entry) end
  note_activity(user, created, created)
end

local function drop_author(id)
  local author = call('HGET', P .. 'authors', id)
  if author then
    call('HDEL', P .. 'authors', id)
    drop_byline(id)
    if #author > 8 then drop_entry(author:sub(9), WROTE, id) else call('ZREM', AUTHORED .. author, id) end
  end
end

local function save_users()
  for set, times in pairs({active = newest, oldest = oldest}) do
    local scores = {}
    for user, time in pairs(times) do add_pair(scores, time, user) end
    call_on(scores, 'ZADD', P .. set, set == 'active' and 'GT' or 'LT')
  end
  if waiting ~= 0 then call('HINCRBY', META, 'pending_votes', waiting) end
end

-- Among several shards, a post that arrives asks for its total as a vote on it does.
local function commit()
  local known = SHARDS > 1 and {unpack(posted)} or {}
  for _, id in ipairs(counted) do
    if places[id] then known[#known + 1] = id end
  end
  save_tallies()
  if SHARDS == 1 then save_totals() end
  save_users()
  announce({['changed:posts'] = posted, ['changed:tallies'] = known, ['changed:rules'] = ruled})
end
