-- Who may see what, for the read function. The rules are in feed/eligibility.py; this only compares.
--include lib/record lib/format_1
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

-- A function from a post's id to the post and the ids of its link's other live copies, or to nothing
-- if this user must not be shown it.
local function gate(request)
  local P, user, prefs, shown = request.P, request.user, upgraded_preferences(request.prefs), request.shown
  local hidden, seen = P .. 'hidden:' .. user, P .. 'seen:' .. user
  local has_seen = redis.call('EXISTS', seen) == 1
  local refuses, holds, wordings = as_set(prefs.refuses), as_set(prefs.holds), prefs.muted_wordings or {}
  local function is_hidden(id)
    return redis.call('HGET', hidden, id) == '1' or (has_seen and redis.call('ZSCORE', seen, id))
  end
  local function is_eligible(post)
    local traits, needs = post[TRAITS], post[NEEDS]
    for i = 1, #traits do
      if refuses[traits[i]] then return false end
    end
    for i = 1, #needs do
      if not holds[needs[i]] then return false end
    end
    for i = 1, #wordings do
      if post[WORDING]:find(wordings[i], 1, true) then return false end
    end
    return true
  end
  local function live_post(id)
    local post = read_json(P .. 'post:' .. id)
    return post and not is_deleted(post) and post[CREATED] > request.live_after and upgraded_post(post)
  end
  local function other_copies(id, link)
    local first, last, others = '[' .. link, '(' .. link .. '\255', nil
    for _, copy in ipairs(redis.call('ZRANGEBYLEX', P .. 'links', first, last, 'LIMIT', 0, 50)) do
      if copy ~= link .. id then
        others, request.examined = others or {}, request.examined + 0.25
        others[#others + 1] = copy:sub(LINK_LENGTH + 1)
      end
    end
    return others
  end
  return function(id)
    request.examined = request.examined + 1
    local post = live_post(id)
    if not post or shown[post[LINK]] then return end
    request.examined = request.examined + (#post[WORDING] + 600) * (#wordings + 10) / 20000
    local copies, is_known = post[URL] ~= '' and other_copies(id, post[LINK]), is_hidden(id)
    for i = 1, copies and #copies or 0 do
      is_known = is_known or (is_hidden(copies[i]) and live_post(copies[i]))
    end
    if is_known then
      shown[post[LINK]] = true
    elseif is_eligible(post) then
      return post, copies
    end
  end
end
