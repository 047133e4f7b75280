#!lua name=streamrec
-- FCALL streamrec_feed 1 <prefix>:feed:<user> <limit> [cursor [now [options]]]
-- It filters and merges; scoring stays in Python. It writes nothing, so it answers on a full or
-- read-only Redis. SHARED holds the words and numbers that it has in common with the Python core.
--include page/choose page/cursor page/options page/placement page/arms
local ACTIVITY_STEP_SECONDS = 600

local function optional(text)
  return text ~= '' and text or cjson.null
end

local function encoded(request)
  local ids, items = {}, {}
  for i, item in ipairs(request.items) do ids[i] = item[1] end
  for i, net in ipairs(ids[1] and redis.call('HMGET', request.P .. 'net', unpack(ids)) or {}) do
    local id, post, reason, because = unpack(request.items[i], 1, 4)
    local net_score = tonumber(net) or 0
    local words, code, cause = explain(request, reason, because, post, net_score)
    items[i] = {
      post_id = id, title = post[TITLE], created_at = post[CREATED], net_score = net_score,
      community = optional(post[COMMUNITY]), domain = optional(post[DOMAIN]), url = optional(post[URL]),
      reason = words, reason_code = code, because_post_id = optional(cause),
    }
  end
  return items[1] and cjson.encode(items) or '[]'
end

-- A page seldom needs more than a feed's first items, so the rest wait in `whole`. No string can match
-- the cut, as its quotes are escaped. Only an interleaved feed has anything after its items.
local function read_stored(key, limit)
  local text = redis.call('GET', key)
  local cut = text and text:sub(-3) == '}]}' and text:find('},{"post_id":"', 200 + 50 * limit, true)
  local stored = text and cjson.decode(cut and text:sub(1, cut) .. ']}' or text)
  if cut then stored.items.whole = text end
  return stored
end

-- Looking up a key that does not exist is the one signal that a read-only function can give: Redis
-- announces the miss to the workers, which refresh the feed and count the user as active.
local function announce_read(request, age, now)
  local active_at = tonumber(redis.call('ZSCORE', request.P .. 'active', request.user)) or 0
  if age >= SHARED.stale_seconds or active_at <= now - ACTIVITY_STEP_SECONDS then
    redis.call('GET', request.P .. 'read:' .. request.user)
  end
end

local function page(request, links, ending)
  local added = {}
  for i, item in ipairs(request.items) do added[i] = item[2][LINK] end
  links = links .. table.concat(added)
  local is_last = request.is_exhausted or #links == SHARED.max_depth * LINK_LENGTH
  local cursor = is_last and 'null' or '"' .. links .. written_mark(request.mark) .. '"'
  return '{"items":' .. encoded(request) .. ',"cursor":' .. cursor .. ',' .. ending .. '}'
end

-- Give the first request the page of both. Only one search can go on in a cursor, so a page on which
-- the first arm's did not end is that arm's alone.
local function interleave(first, second)
  if first.mark then return end
  local items, teams, is_used_up = draft({first.items, second.items}, first.limit, first.user)
  first.items, first.is_exhausted, first.model = items, first.is_exhausted and is_used_up, first.model or second.model
  return teams
end

local function feed(keys, args)
  local P, user = (keys[1] or ''):match('^([^:]+:)feed:(.*)$')
  if not P then P, user = (keys[1] or ''):match('^([^:]+:{%d+}:)feed:(.*)$') end
  if not P then return redis.error_reply('ERR the key must be <prefix>:feed:<user>, or on a cluster <prefix>:{<shard>}:feed:<user>') end
  local limit, links, mark = tonumber(args[1]), read_cursor(args[2] or '')
  local now = tonumber((args[3] or '') ~= '' and args[3] or redis.call('TIME')[1])
  local options, problem = read_options(args[4])
  if not limit or limit < 1 or limit > SHARED.max_depth or limit % 1 ~= 0 then
    return redis.error_reply('ERR the limit must be a whole number from 1 to ' .. SHARED.max_depth)
  end
  if not links then return redis.error_reply('ERR the cursor must be the one that the previous page gave') end
  if not now or now - now ~= 0 then return redis.error_reply('ERR the time must be Unix seconds, or empty') end
  if args[5] then return redis.error_reply('ERR there are at most four arguments: limit, cursor, time and options') end
  if not options then return redis.error_reply(problem) end
  if is_half_moved(P) then return redis.error_reply('UNAVAILABLE the slot is half moved, or this user may not read it') end
  local site = redis.call('HMGET', P .. 'site', 'live_seconds', 'unavailable', 'shards', 'rules', 'languages', 'default', 'experiment')
  if site[2] or not site[1] then
    return redis.error_reply('UNAVAILABLE ' .. (site[2] or 'no worker has set up this prefix'))
  end

  local is_someone = user ~= '' -- `prefs:` and `hidden:` are the site's own keys
  local stored, prefs = is_someone and read_stored(keys[1], limit), is_someone and read_json(P .. 'prefs:' .. user) or {}
  local shelved = is_someone and not stored and redis.call('HGET', P .. 'hidden:', user)
  local misplaced = is_someone and not (stored or shelved) and wrong_shard(P, user, site[3])
  if misplaced then return redis.error_reply(misplaced) end
  local used = options.preferences and described(options.preferences, as_set(upgraded_preferences(prefs).holds)) or prefs
  local arms, experiment, number = arms_of(user, site[6], site[7])
  local age = stored and stored.experiment == (experiment and experiment.id or nil) and now - stored.generated_at or math.huge
  -- A stored feed was made under the stored preferences, and an earlier call with a mark has had it.
  local lists = age < TRUSTED_SECONDS and not (mark or options.preferences) and (stored.lists or {stored.items}) or {}
  local requests = {}
  for i, arm in ipairs(arms) do
    requests[i] = {
      P = P, user = user, prefs = used, subscribed = as_set(used.subscribed_communities),
      favourites = stored and stored.favourites or cjson.decode(shelved or '{}'),
      handicaps = used.handicaps or {}, now = now, live_after = now - site[1],
      has_acted = is_someone and redis.call('EXISTS', P .. 'hidden:' .. user) == 1,
      has_rules = site[4], has_languages = site[5] == 'ready', model = lists[i] and stored.model,
      strategy = arm.strategy, has_taste = arm.strategy ~= 'hot' and arm.strategy ~= 'lemmy_hot',
      community = options.community, only_subscribed = options.subscribed, exclude = options.exclude,
      include_seen = options.include_seen, limit = math.min(limit, SHARED.max_depth - #links / LINK_LENGTH), mark = mark,
      examined = 0, stored_read = 0, liked = {}, turned_away = {}, floods = {}, apart = {},
      items = {}, is_exhausted = arm.strategy == 'site',
    }
    if arm.strategy ~= 'site' then choose(requests[i], lists[i] or {}, links) end
  end
  local request, teams = requests[1], requests[2] and interleave(unpack(requests))
  if stored or shelved or request.has_acted or prefs.timestamp then announce_read(request, age, now) end
  local arm = number and '"' .. arms[1].name .. '"' or experiment and '"interleaved"' or 'null'
  local model = request.model or 0
  return page(request, links, string.format(
    '"arm":%s,"model":%d,"receipt":"%s"', arm, model, receipt(model, experiment, number, request.items, teams)
  ))
end

redis.register_function{function_name = 'streamrec_feed', callback = feed, flags = {'no-writes'}}
redis.register_function{
  function_name = 'streamrec_version', callback = function() return SHARED.function_version end,
  flags = {'no-writes'},
}
