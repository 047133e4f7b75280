-- The read function's own ranking: the shared lists and the hot sets under a user's bonuses and
-- handicaps, one copy of each link, and no community or author crowding out the others. It is feed/variety.py for lists that
-- are read lazily, and tests/feed/test_agreement.py holds the two to one order.
--include page/gate page/crowds page/sources page/reasons
local MAX_EXAMINED = 3000 -- posts; long titles and many muted words count for more
local MAX_SEARCHED = 1000 -- of them, in looking for posts that break no cap

local function wants_more(request)
  return #request.items < request.limit and request.examined < MAX_EXAMINED
end

local function bonus(request, community)
  local favourite = request.has_taste and request.favourites[community]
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
        local other = request.examined < MAX_EXAMINED and read_post(request, copy)
        local rival = other and merit(copy, other)
        request.examined = request.examined + (other and 1 + #other[WORDING] / 2000 or 0)
        if rival and above(rival, leader) and admit(copy) then leader = rival end
      end
      best[post[LINK]] = leader.id
    end
    return best[post[LINK]] == id and post
  end
end

-- Start reading the site's hot sets, or one community's. Returns the sources.
local function open_sources(request, community, lane, count, keeps_floods)
  local sources = {}
  for _, prefix in ipairs(request.prefixes) do
    for _, name in ipairs(community and {'hot:' .. community} or request.shelves) do
      sources[#sources + 1] = {
        key = prefix .. name, prefix = prefix, community = community, lane = lane, keeps_floods = keeps_floods,
        shift = community and offset(request, community) or 0,
      }
      begin(request, sources[#sources], count)
    end
  end
  return sources
end

-- Start reading a community, or have it go on into another lane.
local function open(request, community, lane)
  for _, source in ipairs(request.sources[community] or {}) do source.lane = lane end
  if not request.sources[community] and request.is_open(community) then
    request.sources[community] = open_sources(request, community, lane, 1)
  end
end

-- The communities that a page is limited to, if it is.
local function scope_of(request)
  return request.community and {[request.community] = true} or request.only_subscribed and request.subscribed
end

-- Put an entry in the lane of the caps that it has broken, and have the sources spare its crowd.
local function set_aside(request, entry, from, full)
  local community, author = entry.post[COMMUNITY], entry.post[BYLINE].author
  if request.waiting[entry.id] and not entry.waits then return end -- from a second source
  if full % 2 == 1 and not request.apart[community] then
    open(request, community, lane_of(request, community))
    request.apart[community], request.apart[#request.apart + 1] = true, community
  end
  if full >= 2 and not entry.waits and note_crowding(request, author, request.limit) then
    -- In case no other author has a post, this finds the author's own in other communities.
    local lane, scope = lane_of(request, nil, author), scope_of(request)
    for name in pairs(scope or {}) do open_sources(request, name, lane, 1, true) end
    if not scope then open_sources(request, nil, lane, 1, true) end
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
        entry.score, entry.shift = entry.hot + shift, shift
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
  local taste = request.has_taste and favourite and favourite.is_active ~= false and favourite.bonus - subscription or 0
  local most = math.max(asked, subscription, taste)
  return most == 0 and REASON.hot or most == subscription and REASON.subscribed or most == asked and REASON.bonus
    or REASON.community
end

-- If the page stays short, the request `is_exhausted`, or its `mark` is the best entry that is left.
local function fill(request, admit, add)
  local main, reasons = {}, {}
  request.handicapped = {is_handicapped = true}
  request.lanes, request.sources, request.prefixes, request.shelves = {main, request.handicapped}, {}, shelves(request)
  request.waiting, request.searched, request.skimmed, admit = {}, 0, 0, best_copies(request, admit)
  local scope = scope_of(request)
  if not scope then open_sources(request, nil, main) end
  local hottest = {unpack(main, 1, math.min(#main, BATCH))}
  for _, communities in ipairs(scope and {scope} or {request.favourites, request.subscribed, request.handicaps}) do
    for community in pairs(communities) do
      -- After a mark, the site's sets no longer lead to the posts that a handicap has put below it.
      if scope or request.mark or request.subscribed[community] or offset(request, community) > 0 then
        open(request, community, main)
      end
    end
  end
  local least = next(request.sources) and least_offset(request, hottest) or 0
  local has_lists = request.strategy == 'blend' and (scope or open_shared(request, 'site', main, 0))
  for community in pairs(has_lists and request.sources or {}) do
    open_shared(request, 'c' .. community, main, offset(request, community), 1)
  end
  while wants_more(request) do
    local entry = take_varied(request, admit)
    if not entry then break end
    local community = entry.post[COMMUNITY]
    reasons[community] = reasons[community] or reason_for(request, community, least)
    local reason = reasons[community] == REASON.hot and entry.reason or reasons[community]
    add(request, entry.id, entry.post, reason, nil, entry.reason ~= nil or request.strategy == 'hot')
  end
  local unread = #request.items < request.limit and best_lane(request)
  request.is_exhausted, request.mark = #request.items < request.limit and not unread, unread and unread[1] or request.mark
end
