-- A post's tally is the sum of this shard's votes on it, whether or not the post is known. Its net
-- score and its places in the hot sets follow from the total of every shard's tally.
--include lib/prelude
local live_seconds, history_seconds = windows()
local TALLY = '<iiddddd' -- upvotes, downvotes, and the trends with the time at which they stand
local UPS, DOWNS, AT, OLD_NET, STIR = 1, 2, 3, 8, 9
-- Only a post with interactions goes on: each kind's count, the trends of clicks, those of the others.
local INTERACTIONS = '<iiiidddddddd'
-- A place is a post's time in `history`, its shelf and its community. On a site with languages, END and
-- the start of its language's keys follow. lib/shelves.lua decides it.
local PLACE, RESTRICTED, PUBLIC, ADULT, WITHHELD = '<dB', 0, 1, 2, 3
local H1, H2, H3, H4 = unpack(SHARED.half_lives)
local tallies, places, counted = {}, {}, {}

local function hot(created, net)
  local order = math.log10(math.max(math.abs(net), 1))
  local points = (created - SHARED.epoch) / SHARED.seconds_per_point
  return string.format('%.7f', (net < 0 and -order or order) + points)
end

local function sets_of(shelf, community, language)
  if shelf == WITHHELD then return {community ~= '' and P .. 'withheld:' .. community or nil} end
  local sets = {}
  for _, prefix in ipairs({P, language ~= '' and P .. language or nil}) do
    if shelf ~= RESTRICTED then sets[#sets + 1] = prefix .. (shelf == PUBLIC and 'hot' or 'adult') end
    if community ~= '' then sets[#sets + 1] = prefix .. 'hot:' .. community end
  end
  return sets
end

local known_sets = {}
local function hot_sets(place)
  local name = slice(place, 9)
  known_sets[name] = known_sets[name] or sets_of(name:byte(), name:match('^.([^\255]*)\255?(.*)'))
  return known_sets[name]
end

-- Read some posts' tallies and places, for `count`.
local function open_tallies(ids)
  local stored, found = call_on(ids, 'HMGET', P .. 'tallies'), call_on(ids, 'HMGET', P .. 'places')
  for i, id in ipairs(ids) do
    if not tallies[id] then
      tallies[id] = stored[i] and {struct.unpack(TALLY, stored[i])} or {0, 0, 0, 0, 0, 0, 0, 0}
      tallies[id][OLD_NET] = nil
      if stored[i] and #stored[i] > VOTE_BYTES then
        tallies[id][STIR] = {struct.unpack(INTERACTIONS, stored[i], VOTE_BYTES + 1)}
      end
    end
    places[id] = found[i]
  end
end

-- Add an interaction to its count and trends, after fading all the trends if it is the latest.
local function stir(t, time, value, sign)
  local stirred, ago = t[STIR] or {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}, t[AT] - time
  local first = value == SHARED.click and 4 or 8
  for i, half_life in ipairs(SHARED.half_lives) do
    local fade = 2 ^ (-math.abs(ago) / half_life)
    if ago < 0 then stirred[4 + i], stirred[8 + i] = stirred[4 + i] * fade, stirred[8 + i] * fade end
    if value > 1 then stirred[first + i] = stirred[first + i] + sign * (ago < 0 and 1 or fade) end
  end
  if value > 1 then stirred[value - SHARED.click + 1] = stirred[value - SHARED.click + 1] + sign end
  t[STIR] = stirred
end

-- Add an action to a post's tally, or with a sign of -1 take it out. `less` is private, and in none.
local function count(id, time, value, sign)
  if value == 0 or value < -1 then return end
  local t, weight = tallies[id], value <= 1 and sign * value or 0
  if not t[OLD_NET] then t[OLD_NET], counted[#counted + 1] = t[UPS] - t[DOWNS], id end
  if value == 1 then t[UPS] = t[UPS] + sign elseif value == -1 then t[DOWNS] = t[DOWNS] + sign end
  if value > 1 or t[STIR] then stir(t, time, value, sign) end
  local ago = t[AT] - time
  if ago < 0 then
    t[AT], t[4], t[5] = time, t[4] * 2 ^ (ago / H1) + weight, t[5] * 2 ^ (ago / H2) + weight
    t[6], t[7] = t[6] * 2 ^ (ago / H3) + weight, t[7] * 2 ^ (ago / H4) + weight
  else
    t[4], t[5] = t[4] + weight * 2 ^ (-ago / H1), t[5] + weight * 2 ^ (-ago / H2)
    t[6], t[7] = t[6] + weight * 2 ^ (-ago / H3), t[7] + weight * 2 ^ (-ago / H4)
  end
end

local function save_tallies()
  local kept = {}
  for _, id in ipairs(counted) do
    local t = tallies[id]
    local s = t[STIR]
    local more = s and s[1] + s[2] + s[3] + s[4] > 0 and struct.pack(INTERACTIONS, unpack(s, 1, 12))
    if more or t[UPS] + t[DOWNS] > 0 then
      local votes = struct.pack(TALLY, t[1], t[2], t[3], t[4], t[5], t[6], t[7])
      add_pair(kept, id, more and votes .. more or votes)
    else
      call('HDEL', P .. 'tallies', id)
    end
  end
  call_on(kept, 'HSET', P .. 'tallies')
end

local function save_totals()
  local nets, moves = {}, {}
  for _, id in ipairs(counted) do
    local t, place = tallies[id], places[id]
    local net = t[UPS] - t[DOWNS]
    if net == 0 then call('HDEL', P .. 'net', id) else add_pair(nets, id, string.format('%d', net)) end
    if place and math.max(math.abs(net), math.abs(t[OLD_NET])) > 1 then -- -1, 0 and 1 score alike
      local score = hot(struct.unpack('<d', place), net)
      for _, set in ipairs(hot_sets(place)) do
        moves[set] = moves[set] or {}
        add_pair(moves[set], score, id)
      end
    end
  end
  call_on(nets, 'HSET', P .. 'net')
  for set, scores in pairs(moves) do call('ZADD', set, 'XX', unpack(scores)) end
end

-- Followers ask which posts have changed since a position. Positions come from Redis's clock, so
-- they grow even across lost writes. Nothing is trimmed: a follower can be as slow as it likes.
local function announce(ids_by_set)
  local head
  for set, ids in pairs(ids_by_set) do
    local changes = {}
    for _, id in ipairs(ids) do
      head = head or string.format('%.0f', math.max(call('HGET', META, 'head') + 1, server_micros()))
      add_pair(changes, head, id)
    end
    call_on(changes, 'ZADD', P .. set)
  end
  if head then call('HSET', META, 'head', head) end
end
