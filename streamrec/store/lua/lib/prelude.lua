-- Every script starts here. Its first key is `meta`, whose prefix, and so whose slot, all its other
-- keys share. ARGV: the shard's id, the time, a msgpack value, and any byte strings.
local call, unpack_bytes, slice = redis.call, struct.unpack, string.sub
local META, now, input = KEYS[1], tonumber(ARGV[2]), cmsgpack.unpack(ARGV[3])
local P = META:sub(1, -5)
local END = '\255' -- ends an id in a byte string; UTF-8 never holds this byte
local identity = call('HMGET', META, 'id', 'shards')
if identity[1] ~= ARGV[1] then
  return redis.error_reply('EMPTIED Redis has lost the state that this process was using')
end

-- `tallies` counts the votes of this shard's users. Where there are no others, those are the totals.
local SHARDS, VOTE_BYTES = tonumber(identity[2]) or 1, 88
local TOTALS = SHARDS > 1 and 'totals' or 'tallies'

local function windows()
  local seconds = call('HMGET', P .. 'site', 'live_seconds', 'history_seconds')
  return tonumber(seconds[1]), tonumber(seconds[2])
end

local function server_micros()
  local time = call('TIME')
  return time[1] * 1e6 + time[2]
end

-- Run a command on a list of arguments, unless the list is empty.
local function call_on(list, command, key, option)
  if #list == 0 then return {} end
  if option then return call(command, key, option, unpack(list)) end
  if key then return call(command, key, unpack(list)) end
  return call(command, unpack(list))
end

local function add_pair(list, first, second)
  local n = #list
  list[n + 1], list[n + 2] = first, second
end

local function has_history(user)
  return call('EXISTS', P .. 'ledger:' .. user, P .. 'prefs:' .. user, P .. 'seen:' .. user, P .. 'shown:' .. user) > 0
end

-- These hashes belong to no user. They are named so because frontends may read those patterns.
local FAVOURITES, RULES = P .. 'hidden:', P .. 'prefs:'

local function drop_recent(user)
  if call('SREM', P .. 'recents', user) == 1 then call('UNLINK', P .. 'recent:' .. user) end
end

-- Of the feed of a user who has been away, only the favourites are kept.
local function shelve_feed(user, favourites)
  drop_recent(user)
  call('UNLINK', P .. 'feed:' .. user)
  for _, set in ipairs({'refreshed', 'idle', 'stored'}) do call('ZREM', P .. set, user) end
  if favourites then call('HSET', FAVOURITES, user, favourites) else call('HDEL', FAVOURITES, user) end
end

local function drop_feed(user)
  shelve_feed(user)
  call('HDEL', P .. 'published', user)
end
