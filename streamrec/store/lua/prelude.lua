-- Every script starts here. ARGV: key prefix, the store's id, the caller's clock, a msgpack value.
local call = redis.call
local P, now, input = ARGV[1], tonumber(ARGV[3]), cmsgpack.unpack(ARGV[4])
if call('HGET', P .. 'meta', 'id') ~= ARGV[2] then
  return redis.error_reply('EMPTIED Redis has lost the state that this process was using')
end

local function windows()
  local seconds = call('HMGET', P .. 'site', 'live_seconds', 'history_seconds')
  return tonumber(seconds[1]), tonumber(seconds[2])
end

local function has_history(user)
  return call('EXISTS', P .. 'hidden:' .. user, P .. 'prefs:' .. user, P .. 'seen:' .. user) > 0
end

-- What ranking needs beyond the ledger: the user's preferences, and the posts that they have seen.
local function context(user)
  return call('GET', P .. 'prefs:' .. user), call('ZRANGE', P .. 'seen:' .. user, 0, -1)
end

-- A change set gives the present state of some posts and votes. Applying one twice is harmless.
local changed = {posted = {}, posts = {}, authors = {}, voted = {}, votes = {}, forgotten = {}}
local NOBODY = string.rep('\0', 8)

local function note_post(id, record, author)
  local n = #changed.posted + 1
  changed.posted[n], changed.posts[n] = id, record or 'null'
  changed.authors[n] = author and author:sub(1, 8) or NOBODY
end

local function note_vote(id, entry)
  local n = #changed.voted + 1
  changed.voted[n], changed.votes[n] = id, entry
end

local function change_set()
  return {
    'posted', cmsgpack.pack(changed.posted),
    'posts', '[' .. table.concat(changed.posts, ',') .. ']',
    'authors', table.concat(changed.authors),
    'voted', cmsgpack.pack(changed.voted),
    'votes', table.concat(changed.votes),
    'forgotten', table.concat(changed.forgotten),
  }
end
