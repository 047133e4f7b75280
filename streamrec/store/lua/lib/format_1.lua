-- One Redis has one read function, for every prefix. So it also serves stores that are in format 1,
-- or on their way from it, where posts and preferences lack what feed/content/eligibility.py computes.
local function communities(names)
  local tokens = {}
  for i, name in ipairs(names or {}) do tokens[i] = 'c' .. name end
  return tokens
end

local function upgraded_post(post)
  if post[NEEDS] then return post end
  post[BYLINE] = {}
  post[TRAITS] = communities({post[COMMUNITY]})
  post[NEEDS] = post[PRIVATE] and post[TRAITS] or {}
  return post
end

local function upgraded_preferences(prefs)
  prefs.refuses = prefs.refuses or communities(prefs.muted_communities)
  prefs.holds = prefs.holds or communities(prefs.subscribed_communities)
  return prefs
end
