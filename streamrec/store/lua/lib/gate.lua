-- Who may see what, for the read function. The rules are in feed/eligibility.py; this only compares.
--include lib/record lib/format_1
local LINK_LENGTH = SHARED.link_length
local MOST_COPIES, FLOOD = 50, 40

local function as_set(list)
  local set = {}
  for _, item in ipairs(list or {}) do set[item] = true end
  return set
end

local function read_json(key)
  local text = redis.call('GET', key)
  return text and cjson.decode(text)
end

-- A post that is not deleted, under the link that its copies share.
local function read_post(request, id)
  local post = read_json(request.P .. 'post:' .. id)
  if not post or is_deleted(post) then return end
  post[LINK] = upgraded_post(post)[BYLINE].link or post[LINK]
  return post
end

-- Count a post of an author or a link that had no place. Once the page has `enough` and more, that
-- is a flood, which lib/sources.lua passes over, and this returns true.
local function note_crowding(request, name, enough)
  request.turned_away[name] = (request.turned_away[name] or 0) + 1
  if request.turned_away[name] ~= enough + FLOOD then return false end
  request.floods[#request.floods + 1] = '"' .. name .. '"'
  return true
end

-- Two functions. One is from a post's id to the post and the ids of its link's live copies, if it has
-- others, or to nothing if this user must not be shown it. The other is whether they may see a post.
local function gate(request)
  local P, user, prefs, shown = request.P, request.user, upgraded_preferences(request.prefs), request.shown
  local hidden, seen, groups = P .. 'hidden:' .. user, P .. 'seen:' .. user, {}
  local has_seen = redis.call('EXISTS', seen) == 1
  local refuses, holds, wordings = as_set(prefs.refuses), as_set(prefs.holds), prefs.muted_wordings or {}
  local function is_hidden(id)
    return (request.has_acted and redis.call('HGET', hidden, id) == '1') or (has_seen and redis.call('ZSCORE', seen, id))
  end
  local function may_see(post)
    local traits, needs = post[TRAITS], post[NEEDS]
    for i = 1, #traits do
      if refuses[traits[i]] then return false end
    end
    for i = 1, #needs do
      if not holds[needs[i]] then return false end
    end
    return true
  end
  local function is_muted(post)
    for i = 1, #wordings do
      if post[WORDING]:find(wordings[i], 1, true) then return true end
    end
  end
  local function live_post(id)
    local post = read_post(request, id)
    return post and post[CREATED] > request.live_after and post
  end
  -- The ids of a link's copies, with the times of those that the user knows in `known`.
  local function copies_of(id, link)
    if groups[link] then return groups[link] end
    local copies = redis.call('ZRANGEBYLEX', P .. 'links', '[' .. link, '(' .. link .. '\255', 'LIMIT', 0, MOST_COPIES)
    if not copies[2] and (not copies[1] or copies[1] == link .. id) then return end
    groups[link], copies.known, request.examined = copies, {}, request.examined + #copies / 4
    for i = 1, #copies do
      copies[i] = copies[i]:sub(LINK_LENGTH + 1)
      local known = is_hidden(copies[i]) and live_post(copies[i])
      copies.known[#copies.known + 1] = known and known[CREATED] or nil
    end
    return copies
  end
  return function(id)
    request.examined = request.examined + 1
    local post = live_post(id)
    if not post then return end
    local link, is_text = post[LINK], post[BYLINE].link
    if shown[link] then
      note_crowding(request, link, 0)
      return
    end
    request.examined = request.examined + (#post[WORDING] + 600) * (#wordings + 10) / 20000
    local copies, is_known = shared_link(post) and copies_of(id, link), is_hidden(id)
    if copies then
      if is_known then copies.known[#copies.known + 1] = post[CREATED] end
      for _, created in ipairs(copies.known) do
        is_known = is_known or not is_text or math.abs(created - post[CREATED]) < SHARED.same_text_seconds
        if is_known then break end
      end
    end
    if is_known then
      shown[link] = not is_text
    elseif may_see(post) and not is_muted(post) then
      return post, copies
    end
  end, may_see
end
