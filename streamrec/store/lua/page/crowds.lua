-- The caps of feed/crowding.py, and where the read function keeps posts that are over one.
--
-- A lane is a heap of entries that wait for room in one community, for one author, or both. The
-- first lane has those that wait for nothing.
--include page/heap
local function community_is_full(request, community)
  local taken, places = (request.counts[community] or 0) + 1, #request.items + 1
  if taken <= SHARED.free_places + SHARED.least_rate * places or community == '' or community == request.community then return false end
  local favourite = request.favourites[community]
  local rate = (request.handicaps[community] or 0) < 0 and 1 or favourite and favourite.rate or SHARED.least_rate
  return taken > SHARED.free_places + rate * places
end

local function author_is_full(request, author)
  return (request.authors[author] or 0) + 1 > SHARED.free_places + SHARED.author_rate * (#request.items + 1)
end

-- Which caps a post or a lane would break, from 0 to 3. Either name may be missing.
local function fullness(request, community, author)
  return (community and community_is_full(request, community) and 1 or 0)
    + (author and author_is_full(request, author) and 2 or 0)
end

local function lane_of(request, community, author)
  local name, lanes = (author or '') .. ' ' .. (community or ''), request.lanes
  if not lanes[name] then
    lanes[name] = {community = community, author = author}
    lanes[#lanes + 1] = lanes[name]
  end
  return lanes[name]
end

-- The lane with the best entry. With `worse`, only of those that are less full than that, and whose
-- entry is at hand unless there is time to read more.
local function best_lane(request, worse, may_read)
  local best
  for i = 1, #request.lanes do
    local lane = request.lanes[i]
    if lane[1] and (not best or above(lane[1], best[1])) and (not worse or (
      not lane.is_handicapped and (may_read or lane[1].post) and fullness(request, lane.community, lane.author) < worse
    )) then
      best = lane
    end
  end
  request.examined = request.examined + (#request.lanes - 2) / 100
  return best
end
