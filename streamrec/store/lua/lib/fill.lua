-- The read function's own ranking: the hot sets under a user's bonuses and handicaps, one copy of
-- each link, and no community or author crowding out the others. It is feed/variety.py for lists that
-- are read lazily, and tests/feed/test_agreement.py holds the two to one order.
--include lib/gate lib/crowds lib/sources lib/reasons
local MAX_EXAMINED = 3000 -- posts; long titles and many muted words count for more
local MAX_SEARCHED = 1000 -- of them, in looking for posts that break no cap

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

-- Start reading a community's hot set, or have it go on into another lane.
local function open(request, community, lane)
  local source = request.sources[community]
  if source then source.lane = lane return end
  source = {key = request.P .. 'hot:' .. community, community = community, shift = offset(request, community), lane = lane}
  request.sources[community] = source
  fetch(request, source, 0, 1)
end

-- Put an entry in the lane of the caps that it has broken, and have the sources spare its crowd.
local function set_aside(request, entry, from, full)
  local community, author = entry.post[COMMUNITY], entry.post[BYLINE].author
  if request.waiting[entry.id] and not entry.waits then return end -- from a second source
  if full % 2 == 1 and not request.apart[community] then
    open(request, community, lane_of(request, community))
    request.apart[community], request.apart[#request.apart + 1] = true, request.sources[community].key
  end
  if full >= 2 and not entry.waits and note_crowding(request, author, request.limit) then
    -- In case no other author has a post, this finds the author's own in other communities.
    fetch(request, {key = request.P .. 'hot', shift = 0, lane = lane_of(request, nil, author), keeps_floods = true}, 0, 1)
  end
  request.waiting[entry.id], entry.waits = true, true
  local by_community, by_author = from.community or full % 2 == 1, from.author or full >= 2
  push(lane_of(request, by_community and community or nil, by_author and author or nil), entry)
end

-- Take the best entry that may be shown. With `worse`, it must be less full than that, and have no
-- handicap.
local function take(request, admit, worse)
  local last = request.examined + MAX_SEARCHED - request.searched
  while request.examined < MAX_EXAMINED do
    local lane = best_lane(request, worse, request.examined < last)
    if not lane then return end
    local entry = pop(lane)
    if entry.next then fetch(request, entry.source, entry.next) end
    local post = entry.post or (not entry.is_passed and admit(entry.id))
    entry.next, entry.post = nil, post
    if post and not request.shown[post[LINK]] then
      local shift, full = offset(request, post[COMMUNITY]), fullness(request, post[COMMUNITY], post[BYLINE].author)
      if shift < entry.shift then
        entry.score, entry.shift = entry.score - entry.shift + shift, shift
        push(lane, entry)
      elseif worse and (request.handicaps[post[COMMUNITY]] or 0) > 0 then
        push(request.handicapped, entry)
      elseif worse and full >= worse then
        set_aside(request, entry, lane, full)
      else
        return entry, full, lane
      end
    end
  end
end

-- The best entry that breaks no cap, or else the least.
local function take_varied(request, admit)
  local best, full, lane = take(request, admit)
  for worse = 1, full or 0 do
    local before = request.examined
    local other = take(request, admit, worse)
    request.searched = request.searched + request.examined - before
    if other then
      push(lane, best)
      return other
    end
  end
  return best
end

-- The least that the user adds to any of the site's hottest entries, and not below 0.
local function least_offset(request, hottest)
  local least = #hottest > 0 and math.huge or 0
  for _, entry in ipairs(hottest) do
    local post = least > 0 and read_post(request, entry.id)
    if post then least = math.min(least, offset(request, post[COMMUNITY])) end
  end
  return math.max(least, 0)
end

-- What lifted a community's posts over the site's hottest, if anything did.
local function reason_for(request, community, least)
  if offset(request, community) <= least then return REASON.hot end
  local favourite, asked = request.favourites[community], -(request.handicaps[community] or 0) * SHARED.hour
  local subscription = request.subscribed[community] and SHARED.subscription_bonus or 0
  local taste = favourite and favourite.is_active ~= false and favourite.bonus - subscription or 0
  local most = math.max(asked, subscription, taste)
  return most == 0 and REASON.hot or most == subscription and REASON.subscribed or most == asked and REASON.bonus
    or REASON.community
end

local function fill(request, admit, add)
  local main, reasons = {}, {}
  request.handicapped = {is_handicapped = true}
  request.lanes, request.sources, request.apart = {main, request.handicapped}, {}, {}
  request.waiting, request.searched, request.skimmed, admit = {}, 0, 0, best_copies(request, admit)
  fetch(request, {key = request.P .. 'hot', shift = 0, lane = main}, 0)
  local hottest = {unpack(main)}
  for _, communities in ipairs({request.favourites, request.subscribed, request.handicaps}) do
    for community in pairs(communities) do
      if request.subscribed[community] or offset(request, community) > 0 then open(request, community, main) end
    end
  end
  local least = next(request.sources) and least_offset(request, hottest) or 0
  while wants_more(request) do
    local entry = take_varied(request, admit)
    if not entry then break end
    local community = entry.post[COMMUNITY]
    reasons[community] = reasons[community] or reason_for(request, community, least)
    add(request, entry.id, entry.post, reasons[community])
  end
end
