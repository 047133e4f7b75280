#!lua name=streamrec
-- FCALL streamrec_feed 1 <prefix>:feed:<user> <limit> [cursor [now]]
-- It filters and merges; scoring stays in Python. It writes nothing, so it answers on a full or
-- read-only Redis. SHARED holds the words and numbers that it has in common with the Python core.
--include shared record heap
local MAX_EXAMINED = 3000 -- posts; long titles and many muted words count for more
local TRUSTED_SECONDS = 600 -- past this age, today's hot posts beat a stored ranking
local ACTIVITY_STEP_SECONDS = 600
local LINK_LENGTH = SHARED.link_length

local function as_set(list)
  local set = {}
  for _, item in ipairs(list or {}) do set[item] = true end
  return set
end

local function read_json(key)
  local text = redis.call('GET', key)
  return text and cjson.decode(text)
end

-- A function from a post's id to the post, or to nothing if this user must not be shown it.
local function gate(request)
  local P, user, prefs, shown = request.P, request.user, request.prefs, request.shown
  local hidden, seen = P .. 'hidden:' .. user, P .. 'seen:' .. user
  local has_seen = redis.call('EXISTS', seen) == 1
  local muted, wordings = as_set(prefs.muted_communities), prefs.muted_wordings or {}
  local function is_hidden(id)
    return redis.call('HGET', hidden, id) == '1' or (has_seen and redis.call('ZSCORE', seen, id))
  end
  local function has_hidden_copy(id, link)
    local first, last = '[' .. link, '(' .. link .. '\255'
    local copies = redis.call('ZRANGEBYLEX', P .. 'links', first, last, 'LIMIT', 0, 50)
    request.examined = request.examined + #copies / 4
    for _, copy in ipairs(copies) do
      if copy ~= link .. id and is_hidden(copy:sub(LINK_LENGTH + 1)) then return true end
    end
  end
  return function(id)
    request.examined = request.examined + 1
    local post = read_json(P .. 'post:' .. id)
    if not post or is_deleted(post) or post[CREATED] <= request.live_after then return end
    if shown[post[LINK]] then return end
    request.examined = request.examined + (#post[WORDING] + 600) * (#wordings + 10) / 20000
    if is_hidden(id) or (post[URL] ~= '' and has_hidden_copy(id, post[LINK])) then
      shown[post[LINK]] = true
      return
    end
    if muted[post[COMMUNITY]] or (post[PRIVATE] and not request.subscribed[post[COMMUNITY]]) then
      return
    end
    for _, wording in ipairs(wordings) do
      if post[WORDING]:find(wording, 1, true) then return end
    end
    return post
  end
end

local function add(request, id, post, reason)
  local community = post[COMMUNITY]
  if reason == SHARED.subscribed and not request.subscribed[community] then reason = SHARED.hot end
  local words = SHARED.reasons[reason + 1]
  local function optional(text) return text ~= '' and text or cjson.null end
  request.shown[post[LINK]] = true
  request.links[#request.links + 1] = post[LINK]
  request.counts[community] = (request.counts[community] or 0) + 1
  request.items[#request.items + 1] = cjson.encode({
    post_id = id, title = post[TITLE], community = optional(community),
    domain = optional(post[DOMAIN]), url = optional(post[URL]), created_at = post[CREATED],
    net_score = tonumber(redis.call('HGET', request.P .. 'net', id)) or 0,
    reason = (words:gsub('{(%a+)}', {community = community, domain = post[DOMAIN]})),
  })
end

local function wants_more(request)
  return #request.items < request.limit and request.examined < MAX_EXAMINED
end

-- An iterator over the hot sets, merged under the user's bonuses and handicaps, best first.
local function merged_hot(request, admit)
  local P, handicaps, favourites = request.P, request.prefs.handicaps or {}, request.favourites
  local heap, opened = {}, {}
  local function offset(community)
    local favourite = favourites[community]
    local bonus = favourite and favourite.bonus
      or (request.subscribed[community] and SHARED.subscription_bonus or 0)
    return bonus - (handicaps[community] or 0) * SHARED.hour
  end
  local function fetch(key, start, count, shift)
    local range = redis.call('ZREVRANGE', key, start, start + count - 1, 'WITHSCORES')
    request.examined = request.examined + 0.4
    for i = 1, #range, 2 do
      local entry = {score = range[i + 1] + shift, id = range[i], shift = shift}
      if i == 2 * count - 1 then entry.key, entry.start = key, start + count end
      push(heap, entry)
    end
  end
  local function open(community)
    if not opened[community] and (offset(community) > 0 or request.subscribed[community]) then
      opened[community] = true
      fetch(P .. 'hot:' .. community, 0, 1, offset(community))
    end
  end
  for _, communities in ipairs({favourites, request.subscribed, handicaps}) do
    for community in pairs(communities) do open(community) end
  end
  fetch(P .. 'hot', 0, 8, 0)
  return function()
    while #heap > 0 and request.examined < MAX_EXAMINED do
      local entry = pop(heap)
      if entry.key then fetch(entry.key, entry.start, 8, entry.shift) end
      local post = entry.post or admit(entry.id)
      if post and not request.shown[post[LINK]] then
        local shift = offset(post[COMMUNITY])
        if shift >= entry.shift then return entry.id, post end
        local score = entry.score - entry.shift + shift
        push(heap, {score = score, id = entry.id, shift = shift, post = post})
      end
    end
  end
end

-- Fill from hot. A community that has had its share waits while the user has other favourites.
local function fill(request, admit)
  local waiting, favourites = {}, request.favourites
  local has_others = next(favourites, (next(favourites))) ~= nil
  local function has_room(post)
    local favourite = favourites[post[COMMUNITY]]
    local rate = favourite and favourite.rate or SHARED.least_rate
    local places = SHARED.free_places + rate * (#request.items + 1)
    return not has_others or (request.counts[post[COMMUNITY]] or 0) + 1 <= places
  end
  local function take(id, post)
    if request.shown[post[LINK]] or #request.items >= request.limit then return end
    local community = post[COMMUNITY]
    add(request, id, post, request.subscribed[community] and SHARED.subscribed
      or (favourites[community] and favourites[community].bonus > 0 and SHARED.community)
      or SHARED.hot)
  end
  for id, post in merged_hot(request, admit) do
    if has_room(post) then take(id, post) else waiting[#waiting + 1] = {id, post} end
    while waiting[1] and (has_room(waiting[1][2]) or #waiting > 300) and wants_more(request) do
      take(unpack(table.remove(waiting, 1)))
    end
    if not wants_more(request) then break end
  end
  for _, entry in ipairs(waiting) do take(unpack(entry)) end
end

-- Looking up a key that does not exist is the one signal that a read-only function can give: Redis
-- announces the miss to the workers, which refresh the feed and count the user as active.
local function announce_read(request, age, now)
  local active_at = tonumber(redis.call('ZSCORE', request.P .. 'active', request.user)) or 0
  if age >= SHARED.stale_seconds or active_at <= now - ACTIVITY_STEP_SECONDS then
    redis.call('GET', request.P .. 'read:' .. request.user)
  end
end

local function feed(keys, args)
  local P, user = (keys[1] or ''):match('^([^:]+:)feed:(.+)$')
  local limit, cursor = tonumber(args[1]), args[2] or ''
  if not P then return redis.error_reply('ERR the key must be <prefix>:feed:<user>') end
  if not limit or limit < 1 or limit > SHARED.max_depth or limit % 1 ~= 0 then
    return redis.error_reply('ERR the limit must be a whole number from 1 to ' .. SHARED.max_depth)
  end
  local depth = #cursor / LINK_LENGTH
  if depth % 1 ~= 0 or depth >= SHARED.max_depth or cursor:find('[^0-9a-f]') then
    return redis.error_reply('ERR the cursor must be the one that the previous page gave')
  end
  local site = redis.call('HMGET', P .. 'site', 'live_seconds', 'unavailable')
  if site[2] or not site[1] then
    return redis.error_reply('UNAVAILABLE ' .. (site[2] or 'no worker has set up this prefix'))
  end
  local now = tonumber(args[3] or redis.call('TIME')[1])
  local stored, prefs = read_json(keys[1]), read_json(P .. 'prefs:' .. user) or {}
  local request = {
    P = P, user = user, prefs = prefs, subscribed = as_set(prefs.subscribed_communities),
    favourites = stored and stored.favourites or {}, live_after = now - site[1],
    limit = math.min(limit, SHARED.max_depth - depth),
    items = {}, links = {cursor}, shown = {}, counts = {}, examined = 0,
  }
  for i = 1, #cursor, LINK_LENGTH do request.shown[cursor:sub(i, i + LINK_LENGTH - 1)] = true end

  local admit, age = gate(request), stored and now - stored.generated_at or math.huge
  if age < TRUSTED_SECONDS then
    for _, item in ipairs(stored.items) do
      if not wants_more(request) then break end
      local post = admit(item.post_id)
      if post then add(request, item.post_id, post, item.reason) end
    end
  end
  if wants_more(request) then fill(request, admit) end
  if stored or redis.call('EXISTS', P .. 'hidden:' .. user, P .. 'prefs:' .. user) > 0 then
    announce_read(request, age, now)
  end

  local count = #request.items
  local goes_on = count > 0 and not wants_more(request) and depth + count < SHARED.max_depth
  return '{"items":[' .. table.concat(request.items, ',') .. '],"cursor":'
    .. (goes_on and '"' .. table.concat(request.links) .. '"' or 'null') .. '}'
end

redis.register_function{function_name = 'streamrec_feed', callback = feed, flags = {'no-writes'}}
