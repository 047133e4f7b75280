-- The blend's lists for readers with no fresh feed, as sources whose posts come before any hot set's.
-- They belong to no user, and are in `seen:` because frontends may read that pattern.
--include page/heap
local TRUSTED_SECONDS = 600 -- past this age, today's hot posts beat a stored ranking
local BEST_POINTS, LEAST_POINTS = 20, 7 -- above the hot score of a new post: the latter beats any votes
local BESIDE_TASTE = 2 / 3 -- how much a list counts for a reader whose communities are known
local SHARED_BATCH = 6

local function fetch_shared(source, at, count)
  for left = count or SHARED_BATCH, 1, -1 do
    if at > #source.list then return end
    local points, reason, id, next_at = struct.unpack('<fBHc0', source.list, at)
    local score = source.base + math.max(BEST_POINTS + source.weight * points, LEAST_POINTS)
    push(source.lane, {
      score = score + source.shift, hot = score, id = id, shift = source.shift, reason = reason,
      source = source, next = left == 1 and next_at or nil,
    })
    at = next_at
  end
end

-- Returns whether there is such a list. An earlier call that left a mark has had them all.
local function open_shared(request, name, lane, shift, count)
  local list = not request.mark and redis.call('HGET', request.P .. 'seen:', name)
  if not list or math.abs(request.now - struct.unpack('<d', list)) >= TRUSTED_SECONDS then return false end
  request.model = request.model or select(2, struct.unpack('<dd', list))
  local base = (request.now - SHARED.epoch) / SHARED.seconds_per_point
  fetch_shared({list = list, base = base, weight = request.has_acted and BESIDE_TASTE or 1, lane = lane, shift = shift}, 17, count)
  return true
end
