-- Who may see what, for the read function. The rules are in feed/content/eligibility.py; this only compares.
--include lib/record lib/format_1
local function as_set(list)
  local set = {}
  for _, item in ipairs(list or {}) do set[item] = true end
  return set
end

-- Whether one language's tag is the other's, or narrows it.
local function are_akin(tag, other)
  local length = math.min(#tag, #other) + 1
  return (tag .. '-'):sub(1, length) == (other .. '-'):sub(1, length)
end

-- A function that works out its answer for each argument once.
local function remembering(work_out)
  local answers = {}
  return function(key)
    if answers[key] == nil then answers[key] = work_out(key) end
    return answers[key]
  end
end

-- Two tests for a request's user: whether they may see a post, and whether any post of a community.
local function eligibility(request)
  local prefs, has_rules = upgraded_preferences(request.prefs), request.has_rules
  local refuses, holds = as_set(prefs.refuses), as_set(prefs.holds)
  local authors, names, languages = as_set(prefs.muted_authors), as_set(prefs.muted_names), prefs.language_tags or {}
  local function meets(needs, community)
    for i = 1, #needs do
      local is_listed = needs[i] == 'u' .. community and (request.subscribed[community] or request.community == community)
      if not (holds[needs[i]] or is_listed) then return false end
    end
    return true
  end
  local function obeys(name, community)
    local rule = redis.call('HGET', request.P .. 'prefs:', name)
    return not rule or meets(cjson.decode(rule)[1], community)
  end
  local is_open = remembering(function(community)
    return not refuses['c' .. community] and (not has_rules or obeys('c' .. community, community))
  end)
  local speaks = remembering(function(tag)
    for _, own in ipairs(languages) do
      if are_akin(own, tag) then return true end
    end
    return tag == ''
  end)
  return function(post)
    local traits, author = post[TRAITS], post[BYLINE].author
    for i = 1, #traits do
      if refuses[traits[i]] then return false end
    end
    if post[NEEDS][1] and not meets(post[NEEDS], post[COMMUNITY]) then return false end
    if languages[1] and not speaks(post[LANGUAGE] or '') then return false end
    if author and (authors[author] or names[post[BYLINE].name]) then return false end
    return not has_rules or (is_open(post[COMMUNITY]) and (not author or obeys('a' .. author, '')))
  end, is_open
end
