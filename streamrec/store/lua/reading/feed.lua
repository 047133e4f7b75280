#!lua name=streamrec
-- FCALL streamrec_feed 1 <prefix>:feed:<user> <limit> [cursor [now]]
-- It filters and merges; scoring stays in Python. It writes nothing, so it answers on a full or
-- read-only Redis. SHARED holds the words and numbers that it has in common with the Python core.
--include lib/fill lib/placement
local TRUSTED_SECONDS = 600 -- past this age, today's hot posts beat a stored ranking
local ACTIVITY_STEP_SECONDS = 600

local function optional(text)
  return text ~= '' and text or cjson.null
end

local function add(request, id, post, reason, because)
  local community, author = post[COMMUNITY], post[BYLINE].author
  local net = tonumber(redis.call('HGET', request.P .. 'net', id)) or 0
  local words, code, because_id = explain(request, reason, because, post, net)
  request.shown[post[LINK]] = true
  request.links[#request.links + 1] = post[LINK]
  request.counts[community] = (request.counts[community] or 0) + 1
  if author then request.authors[author] = (request.authors[author] or 0) + 1 end
  request.items[#request.items + 1] = cjson.encode({
    post_id = id, title = post[TITLE], community = optional(community),
    domain = optional(post[DOMAIN]), url = optional(post[URL]), created_at = post[CREATED],
    net_score = net, reason = words, reason_code = code, because_post_id = optional(because_id),
  })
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
  if not P then P, user = (keys[1] or ''):match('^([^:]+:{%d+}:)feed:(.+)$') end
  local limit, cursor = tonumber(args[1]), args[2] or ''
  if not P then return redis.error_reply('ERR the key must be <prefix>:feed:<user>, or on a cluster <prefix>:{<shard>}:feed:<user>') end
  if not limit or limit < 1 or limit > SHARED.max_depth or limit % 1 ~= 0 then
    return redis.error_reply('ERR the limit must be a whole number from 1 to ' .. SHARED.max_depth)
  end
  local depth = #cursor / LINK_LENGTH
  if depth % 1 ~= 0 or depth >= SHARED.max_depth or cursor:find('[^0-9a-f]') then
    return redis.error_reply('ERR the cursor must be the one that the previous page gave')
  end
  if is_half_moved(P) then return redis.error_reply('UNAVAILABLE the slot is half moved, or this user may not read it') end
  local site = redis.call('HMGET', P .. 'site', 'live_seconds', 'unavailable', 'shards')
  if site[2] or not site[1] then
    return redis.error_reply('UNAVAILABLE ' .. (site[2] or 'no worker has set up this prefix'))
  end
  local now = tonumber(args[3] or redis.call('TIME')[1])
  local stored, prefs = read_json(keys[1]), read_json(P .. 'prefs:' .. user) or {}
  local shelved = not stored and redis.call('HGET', P .. 'hidden:', user)
  local misplaced = not (stored or shelved) and wrong_shard(P, user, site[3])
  if misplaced then return redis.error_reply(misplaced) end
  local request = {
    P = P, user = user, prefs = prefs, subscribed = as_set(prefs.subscribed_communities),
    favourites = stored and stored.favourites or cjson.decode(shelved or '{}'),
    handicaps = prefs.handicaps or {}, now = now, live_after = now - site[1],
    has_acted = redis.call('EXISTS', P .. 'hidden:' .. user) == 1,
    limit = math.min(limit, SHARED.max_depth - depth),
    items = {}, links = {cursor}, shown = {}, counts = {}, authors = {}, examined = 0,
    liked = {}, turned_away = {}, floods = {},
  }
  for i = 1, #cursor, LINK_LENGTH do request.shown[cursor:sub(i, i + LINK_LENGTH - 1)] = true end

  local age, admit = stored and now - stored.generated_at or math.huge, nil
  admit, request.may_see = gate(request)
  if age < TRUSTED_SECONDS then
    for _, item in ipairs(stored.items) do
      if not wants_more(request) then break end
      local post = admit(item.post_id)
      if post then add(request, item.post_id, post, item.reason, item.because_post_id) end
    end
  end
  if wants_more(request) then fill(request, admit, add) end
  if stored or shelved or request.has_acted or prefs.timestamp then
    announce_read(request, age, now)
  end

  local count = #request.items
  local goes_on = count > 0 and not wants_more(request) and depth + count < SHARED.max_depth
  return '{"items":[' .. table.concat(request.items, ',') .. '],"cursor":'
    .. (goes_on and '"' .. table.concat(request.links) .. '"' or 'null') .. '}'
end

redis.register_function{function_name = 'streamrec_feed', callback = feed, flags = {'no-writes'}}
redis.register_function{
  function_name = 'streamrec_version', callback = function() return SHARED.function_version end,
  flags = {'no-writes'},
}
