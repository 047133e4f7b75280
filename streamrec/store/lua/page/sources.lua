-- Reading hot sets lazily. A source has a set's `key`, the `shift` of its scores, the `lane` that its
-- entries go to, the `prefix` of its language's keys, and its `community` unless it is the whole site's.
--
-- Looking for other posts must not mean decoding all of a crowd's. So the site's source passes over
-- the communities in `request.apart`, which are closed or have sources of their own, and a source passes over posts
-- whose record has one of `request.floods`: an author or a link of which the page has enough.
--include page/shared page/eligibility
local BATCH, SKIMMING_BATCH = 8, 32
local MOST_SKIMMED = 2000 -- after so many posts, the end of an author's flood is guessed by halving
local MOST_LANGUAGES, MOST_SOURCES = 12, 6000

local function entry_at(request, key, rank)
  local found = redis.call('ZREVRANGE', key, rank, rank, 'WITHSCORES')
  request.examined = request.examined + 0.2
  return found[1] and {id = found[1], score = tonumber(found[2])}
end

-- The last number from 0 for which a test holds, if it holds up to there and never after.
local function last_of_run(holds)
  local low, high = 0, 1
  while holds(high) do low, high = high, 2 * high end
  while high - low > 1 do
    local middle = math.floor((low + high) / 2)
    if holds(middle) then low = middle else high = middle end
  end
  return low
end

-- The key of the community that is apart, or the flood, if this source passes over a post.
local function crowd_of(request, source, id)
  for _, community in ipairs(source.community and {} or request.apart) do
    local key = source.prefix .. 'hot:' .. community
    request.examined = request.examined + 0.1
    if redis.call('ZSCORE', key, id) then return key end
  end
  if source.keeps_floods or #request.floods == 0 then return end
  local record = redis.call('GET', request.P .. 'post:' .. id) or ''
  request.examined, request.skimmed = request.examined + 0.2, request.skimmed + 1
  for _, flood in ipairs(request.floods) do
    if record:find(flood.mark, 1, true) then return flood end
  end
end

-- How many more posts of one crowd follow the one at this rank. A community's run lasts while its
-- own set and the site's go in step.
local function run_after(request, source, rank, crowd)
  if type(crowd) == 'table' then -- what a guess misses, the source that keeps floods still finds
    return (request.skimmed < MOST_SKIMMED or not crowd.is_author) and 0 or last_of_run(function(steps)
      local entry = entry_at(request, source.key, rank + steps)
      return entry and crowd_of(request, source, entry.id) == crowd
    end)
  end
  local first = entry_at(request, source.key, rank)
  local own_rank = last_of_run(function(own)
    local entry = entry_at(request, crowd, own)
    return entry and not above(first, entry)
  end)
  return last_of_run(function(steps)
    local entry, own = entry_at(request, source.key, rank + steps), entry_at(request, crowd, own_rank + steps)
    return entry and own and entry.id == own.id
  end)
end

-- The last entry of a batch says where its source goes on, so it is kept even if it is passed over.
local function fetch(request, source, start, count)
  if source.list then return fetch_shared(source, start) end
  local is_apart = not source.community and #request.apart > 0
  local skims = is_apart or #request.floods > 0
  count = count or (skims and SKIMMING_BATCH or BATCH)
  local range, shift, run = redis.call('ZREVRANGE', source.key, start, start + count - 1, 'WITHSCORES'), source.shift
  request.examined = request.examined + count / 20 + 0.35 / count
  for i = 1, #range, 2 do
    local crowd, goes_on_at = skims and crowd_of(request, source, range[i]), i == 2 * count - 1 and start + count
    run = (i == 1 or run == crowd) and crowd
    if goes_on_at and run then goes_on_at = goes_on_at + run_after(request, source, goes_on_at - 1, run) end
    if goes_on_at or not crowd then
      push(source.lane, {
        score = range[i + 1] + shift, hot = range[i + 1], id = range[i], shift = shift,
        source = source, next = goes_on_at, is_passed = crowd,
      })
    end
  end
end

-- Begin at the top, or where an earlier call's search ended. That costs this one's nothing.
local function begin(request, source, count)
  local mark, examined = request.mark, request.examined
  local start = mark and last_of_run(function(rank)
    local entry = entry_at(request, source.key, rank - 1)
    return entry and above({score = entry.score + source.shift, id = entry.id}, mark)
  end)
  fetch(request, source, start or 0, count)
  request.examined = examined
end

-- The prefixes of the hot sets to read: the site's, or those of the user's languages and of none.
-- The rights that 0.1.0 gave a frontend do not reach the latter, nor `adult`.
local function shelves(request)
  local P, tags, prefixes = request.P, request.prefs.language_tags or {}, {}
  local function may_read(key) return type(redis.pcall('ZCARD', key)) == 'number' end
  local names = {'hot', as_set(request.prefs.holds)[SHARED.adult] and may_read(P .. 'adult') and 'adult' or nil}
  if not (tags[1] and request.has_languages and may_read(P .. 'in::hot')) then return {P}, names end
  local function use(shelf)
    if not prefixes[shelf] then prefixes[shelf], prefixes[#prefixes + 1] = true, P .. 'in:' .. shelf .. ':' end
  end
  use('')
  for _, tag in ipairs(tags) do
    local own, first_part = language_shelf(tag)
    for shelf in (redis.call('HGET', P .. 'prefs:', 'l' .. first_part) or ''):gmatch('%S+') do
      if are_akin(own, shelf) then use(shelf) end
    end
  end
  local is_few = #prefixes <= MOST_LANGUAGES and #prefixes * #(request.prefs.subscribed_communities or {}) <= MOST_SOURCES
  return is_few and prefixes or {P}, names
end
