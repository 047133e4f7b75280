-- The read function's own ranking: the hot sets under a user's bonuses and handicaps, one copy of
-- each link, and no community crowding out their others. It is feed/variety.py for lists that are
-- read lazily, and tests/feed/test_agreement.py holds the two to one order.
--include lib/gate lib/heap
local MAX_EXAMINED = 3000 -- posts; long titles and many muted words count for more

local function wants_more(request)
  return #request.items < request.limit and request.examined < MAX_EXAMINED
end

local function bonus(request, community)
  local favourite = request.favourites[community]
  return favourite and favourite.bonus or (request.subscribed[community] and SHARED.subscription_bonus or 0)
end

local function offset(request, community)
  return bonus(request, community) - (request.handicaps[community] or 0) * SHARED.hour
end

local function has_room(request, community)
  local favourite = request.favourites[community]
  local rate = favourite and favourite.rate or SHARED.least_rate
  if community == '' or (request.handicaps[community] or 0) < 0 then rate = 1 end
  return (request.counts[community] or 0) + 1 <= SHARED.free_places + rate * (#request.items + 1)
end

-- Like `admit`, but only for the copy of a link that is best before handicaps.
local function best_copies(request, admit)
  local best = {}
  local function merit(id, post)
    local key = request.P .. (post[COMMUNITY] == '' and 'hot' or 'hot:' .. post[COMMUNITY])
    return {score = (redis.call('ZSCORE', key, id) or 0) + bonus(request, post[COMMUNITY]), id = id}
  end
  return function(id)
    local post, copies = admit(id)
    if not copies then return post end
    if not best[post[LINK]] then
      local leader = merit(id, post)
      for _, copy in ipairs(copies) do
        local other = admit(copy)
        local rival = other and merit(copy, other)
        if rival and above(rival, leader) then leader = rival end
      end
      best[post[LINK]] = leader.id
    end
    return best[post[LINK]] == id and post
  end
end

local function fetch(request, heap, community, start, count)
  local key, shift = request.P .. 'hot', 0
  if community then key, shift = key .. ':' .. community, offset(request, community) end
  local range = redis.call('ZREVRANGE', key, start, start + count - 1, 'WITHSCORES')
  request.examined = request.examined + 0.4
  for i = 1, #range, 2 do
    local goes_on_at = i == 2 * count - 1 and start + count
    push(heap, {score = range[i + 1] + shift, id = range[i], shift = shift, of = community, next = goes_on_at})
  end
end

-- Take the best entry that may be shown off a heap of hot sets. `is_wanted` can pass over whole
-- communities, whose entries go back afterwards.
local function take(request, admit, heap, is_wanted)
  local passed, found = {}, nil
  while not found and #heap > 0 and request.examined < MAX_EXAMINED do
    local entry = pop(heap)
    if is_wanted and not is_wanted(request, entry.of) then
      passed[#passed + 1] = entry
    else
      if entry.next then fetch(request, heap, entry.of, entry.next, 8) end
      entry.next, entry.post = nil, entry.post or admit(entry.id)
      if entry.post and not request.shown[entry.post[LINK]] then
        local shift = offset(request, entry.post[COMMUNITY])
        if shift >= entry.shift then
          found = entry
        else
          entry.score, entry.shift = entry.score - entry.shift + shift, shift
          push(heap, entry)
        end
      end
    end
  end
  for _, entry in ipairs(passed) do push(heap, entry) end
  return found
end

-- A heap with the best post of each of the user's communities that passes a test.
local function open(request, test)
  local heap, opened = {}, {}
  for _, communities in ipairs({request.favourites, request.subscribed, request.handicaps}) do
    for community in pairs(communities) do
      if not opened[community] and test(community) then fetch(request, heap, community, 0, 1) end
      opened[community] = true
    end
  end
  return heap
end

local function fill(request, admit, add)
  local all = open(request, function(c) return request.subscribed[c] or offset(request, c) > 0 end)
  local liked
  fetch(request, all, nil, 0, 8)
  admit = best_copies(request, admit)
  while wants_more(request) do
    local entry = take(request, admit, all)
    if not entry then break end
    if not has_room(request, entry.post[COMMUNITY]) then
      liked = liked or open(request, function(c)
        return (request.favourites[c] or request.subscribed[c]) and (request.handicaps[c] or 0) <= 0
      end)
      local other = take(request, admit, liked, has_room)
      if other then push(all, entry) end
      entry = other or entry
    end
    local community = entry.post[COMMUNITY]
    add(request, entry.id, entry.post, request.subscribed[community] and SHARED.subscribed
      or (bonus(request, community) > 0 and SHARED.community) or SHARED.hot)
  end
end
