-- Which hot sets a live post is in. That follows from its own needs, its community's and its author's
-- rules, and its language. When one of those changes for many posts, `reshelving` gets a sorted set
-- that has them, and tidy.lua goes through it.
--include lib/tallies lib/byline
local AUTHORED = P .. 'authored:' -- and a hash: the posts of another shard's user
local features, rules, ruled = call('HMGET', P .. 'site', 'rules', 'languages'), {}, {}

local function read_post(id)
  local record = call('GET', P .. 'post:' .. id)
  return record and cjson.decode(record)
end

-- A rule is stored as its needs, version and tie, under `c` and a community or `a` and an author's hash.
local function read_rule(name)
  if features[1] and rules[name] == nil then
    local rule = call('HGET', RULES, name)
    rules[name] = rule and cjson.decode(rule)
  end
  return rules[name]
end

local function write_rule(name, rule)
  if rule then call('HSET', RULES, name, rule) else call('HDEL', RULES, name) end
  features[1], rules[name], ruled[#ruled + 1] = '1', nil, name
  call('HSET', P .. 'site', 'rules', 1)
  call('HSET', META, 'posts_at', ARGV[2]) -- stored and published feeds follow as they do a new post
end

local function reshelve_all(set)
  if call('EXISTS', set) == 1 then call('HSET', P .. 'reshelving', set, 0) end
end

local function shelf_of(post)
  local shelf, author = PUBLIC, post[BYLINE] and post[BYLINE].author
  local own, authors = read_rule('c' .. post[COMMUNITY]), author and read_rule('a' .. author)
  for _, needs in ipairs({post[NEEDS], own and own[1] or {}, authors and authors[1] or {}}) do
    for _, need in ipairs(needs) do
      if need == SHARED.never then return WITHHELD end
      shelf = need == SHARED.adult and shelf ~= RESTRICTED and ADULT or RESTRICTED
    end
  end
  return shelf
end

-- Beside the rules, `l` and a first part lists the shelves of its languages, each between spaces.
local listed = {[''] = true}
local function list_language(shelf, first_part)
  local known = not listed[shelf] and (call('HGET', RULES, 'l' .. first_part) or ' ')
  if known and not known:find(' ' .. shelf .. ' ', 1, true) then call('HSET', RULES, 'l' .. first_part, known .. shelf .. ' ') end
  listed[shelf] = true
  return 'in:' .. shelf .. ':'
end

local function place_of(post)
  if is_deleted(post) then return struct.pack(PLACE, post[VERSION], RESTRICTED) end
  local language = post[LANGUAGE] or ''
  if language ~= '' and not features[2] then
    features[2] = 'shelving'
    call('HSET', P .. 'site', 'languages', features[2])
    call('HSET', P .. 'reshelving', P .. 'live', 0)
  end
  local place = struct.pack(PLACE, post[CREATED], shelf_of(post)) .. post[COMMUNITY]
  return features[2] and place .. END .. list_language(language_shelf(language)) or place
end

local function place_post(id, post)
  places[id] = place_of(post)
  call('HSET', P .. 'places', id, places[id])
  call('ZADD', P .. 'history', (struct.unpack('<d', places[id])), id)
end

local function shelve(id, created)
  local score = hot(created, tonumber(call('HGET', P .. 'net', id)) or 0)
  for _, set in ipairs(hot_sets(places[id])) do call('ZADD', set, score, id) end
end

local function unshelve(id)
  for _, set in ipairs(hot_sets(call('HGET', P .. 'places', id))) do call('ZREM', set, id) end
end

local function enter_hot(id, post)
  if post[CREATED] <= math.max(now - live_seconds, -1) then return false end
  if not places[id] then
    unshelve(id)
    place_post(id, post)
  end
  call('ZADD', P .. 'live', post[CREATED], id)
  list_link(id, post)
  shelve(id, post[CREATED])
  return true
end

local function leave_hot(id, post)
  if call('ZREM', P .. 'live', id) == 0 then return false end
  unlist_link(id, post)
  unshelve(id)
  return true
end

local function reshelve(id)
  local post = call('ZSCORE', P .. 'live', id) and read_post(id)
  if post and place_of(post) ~= call('HGET', P .. 'places', id) then
    unshelve(id)
    place_post(id, post)
    shelve(id, post[CREATED])
  end
end
