-- Every script starts here. Its one declared key is `meta`, whose prefix all its other keys share.
-- ARGV: the store's id, the time, a msgpack value, and any byte strings.
local call = redis.call
local META, now, input = KEYS[1], tonumber(ARGV[2]), cmsgpack.unpack(ARGV[3])
local P = META:sub(1, -5)
local END = '\255' -- ends an id in a byte string; UTF-8 never holds this byte
if call('HGET', META, 'id') ~= ARGV[1] then
  return redis.error_reply('EMPTIED Redis has lost the state that this process was using')
end

local function windows()
  local seconds = call('HMGET', P .. 'site', 'live_seconds', 'history_seconds')
  return tonumber(seconds[1]), tonumber(seconds[2])
end

local function server_micros()
  local time = call('TIME')
  return time[1] * 1e6 + time[2]
end

-- Run a command on a list of arguments, unless the list is empty.
local function call_on(list, ...)
  if #list == 0 then return {} end
  local words = {...}
  local n = #words
  for i = 1, #list do words[n + i] = list[i] end
  return call(unpack(words))
end

local function has_history(user)
  return call('EXISTS', P .. 'ledger:' .. user, P .. 'prefs:' .. user, P .. 'seen:' .. user) > 0
end

-- The hash `hidden:` belongs to no user. It is named so because frontends may read that pattern.
local FAVOURITES = P .. 'hidden:'

local function drop_feed(user)
  call('UNLINK', P .. 'feed:' .. user)
  call('HDEL', FAVOURITES, user)
  call('HDEL', P .. 'published', user)
  for _, set in ipairs({'refreshed', 'stored'}) do call('ZREM', P .. set, user) end
end
