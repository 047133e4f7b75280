-- A post's tally is the sum of this shard's votes on it, whether or not the post is known. Its net
-- score and its places in the hot sets follow from the total of every shard's tally.
--include lib/prelude
local live_seconds, history_seconds = windows()
-- Upvotes, downvotes, the time at which all trends stand, and the trends of earned votes. Then how many
-- of the likes and downvotes are of accounts that have earned no standing, and the trends of those likes.
local TALLY = '<iidddddiidddd'
local UPS, DOWNS, AT, TREND, UNPROVEN_LIKES, UNPROVEN_DOWNS, UNPROVEN_TREND, OLD_NET, STIR = 1, 2, 3, 4, 8, 9, 10, 14, 15
-- Only a post with interactions goes on: each kind's count, the trends of earned clicks, and of the others.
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
      tallies[id] = stored[i] and {struct.unpack(TALLY, stored[i])} or {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}
      tallies[id][OLD_NET] = nil
      if stored[i] and #stored[i] > VOTE_BYTES then
        tallies[id][STIR] = {struct.unpack(INTERACTIONS, stored[i], VOTE_BYTES + 1)}
      end
    end
    places[id] = found[i]
  end
end

-- Add an interaction to its count, and if it is earned to its trends.
local function stir(t, value, sign, is_earned, f1, f2, f3, f4)
  t[STIR] = t[STIR] or {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}
  local s, kind, i = t[STIR], value - SHARED.click + 1, value == SHARED.click and 5 or 9
  s[kind] = s[kind] + sign
  if is_earned then s[i], s[i + 1], s[i + 2], s[i + 3] = s[i] + f1, s[i + 1] + f2, s[i + 2] + f3, s[i + 3] + f4 end
end

local function fade(t, i, f1, f2, f3, f4)
  t[i], t[i + 1], t[i + 2], t[i + 3] = t[i] * f1, t[i + 1] * f2, t[i + 2] * f3, t[i + 3] * f4
end

-- Add an action to a post's tally, or with a sign of -1 take it out. `less` is private, and in none.
local function count(id, sign, time, value, is_earned)
  if value == 0 or value < -1 then return end
  local t = tallies[id]
  if not t[OLD_NET] then t[OLD_NET], counted[#counted + 1] = t[UPS] - t[DOWNS], id end
  local ago = t[AT] - time
  local gap = ago < 0 and ago or -ago
  local f1, f2, f3, f4 = 2 ^ (gap / H1), 2 ^ (gap / H2), 2 ^ (gap / H3), 2 ^ (gap / H4)
  if ago < 0 then
    fade(t, TREND, f1, f2, f3, f4)
    fade(t, UNPROVEN_TREND, f1, f2, f3, f4)
    if t[STIR] then fade(t[STIR], 5, f1, f2, f3, f4); fade(t[STIR], 9, f1, f2, f3, f4) end
    t[AT], f1, f2, f3, f4 = time, 1, 1, 1, 1
  end
  local i, weight = UNPROVEN_TREND, sign
  if value == 1 then t[UPS] = t[UPS] + sign elseif value == -1 then t[DOWNS] = t[DOWNS] + sign
  else stir(t, value, sign, is_earned, sign * f1, sign * f2, sign * f3, sign * f4) end
  if is_earned then
    if value > 1 then return end
    i, weight = TREND, sign * value
  elseif value < 0 then
    t[UNPROVEN_DOWNS] = t[UNPROVEN_DOWNS] + sign
    return
  else
    t[UNPROVEN_LIKES] = t[UNPROVEN_LIKES] + sign
  end
  t[i], t[i + 1], t[i + 2], t[i + 3] = t[i] + weight * f1, t[i + 1] + weight * f2, t[i + 2] + weight * f3, t[i + 3] + weight * f4
end

local function save_tallies()
  local kept = {}
  for _, id in ipairs(counted) do
    local t = tallies[id]
    local s = t[STIR]
    local more = s and s[1] + s[2] + s[3] + s[4] > 0 and struct.pack(INTERACTIONS, unpack(s, 1, 12))
    if more or t[UPS] + t[DOWNS] > 0 then
      local votes = struct.pack(TALLY, unpack(t, 1, OLD_NET - 1))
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
