-- Which posts a page may have: those in its scope that the user may see and does not know yet.
--include page/eligibility
local LINK_LENGTH = SHARED.link_length
local MOST_COPIES, FLOOD = '50', 40 -- Redis is slow to print a number that is an argument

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
-- is a flood, which page/sources.lua passes over, and this returns true.
local function note_crowding(request, name, enough)
  request.turned_away[name] = (request.turned_away[name] or 0) + 1
  if request.turned_away[name] ~= enough + FLOOD then return false end
  request.floods[#request.floods + 1] = {mark = '"' .. name .. '"', is_author = enough > 0}
  return true
end

-- A function from a post's id to the post and the ids of its link's live copies, if it has others, or
-- to nothing if the page must not have it. The request gains `may_see`, `is_open` and `knows`.
local function gate(request)
  local P, user, shown, excluded = request.P, request.user, request.shown, as_set(request.exclude)
  local hidden, seen, links, groups = P .. 'hidden:' .. user, P .. 'seen:' .. user, P .. 'links', {}
  local has_seen, wordings = user ~= '' and redis.call('EXISTS', seen) == 1, request.prefs.muted_wordings or {}
  local may_see, is_open = eligibility(request)
  local function knows(id)
    return (request.has_acted and redis.call('HGET', hidden, id) == '1') or (has_seen and redis.call('ZSCORE', seen, id))
  end
  local is_hidden = request.include_seen and function() return false end or knows
  request.may_see, request.is_open, request.knows = may_see, is_open, knows
  local function is_in_scope(community)
    return (request.community or community) == community and (not request.only_subscribed or request.subscribed[community])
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
    local copies = redis.call('ZRANGEBYLEX', links, '[' .. link, '(' .. link .. '\255', 'LIMIT', '0', MOST_COPIES)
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
    local post = not excluded[id] and live_post(id)
    if not post or not is_in_scope(post[COMMUNITY]) then return end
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
    elseif not is_open(post[COMMUNITY]) then
      -- Enough of these, and page/sources.lua passes over the community.
      local community = post[COMMUNITY]
      request.turned_away['c' .. community] = (request.turned_away['c' .. community] or 0) + 1
      if request.turned_away['c' .. community] == FLOOD then request.apart[#request.apart + 1] = community end
    end
  end
end
