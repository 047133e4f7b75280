-- The fields of a stored post, in the order of ranking.site.records.PostRecord.
local VERSION, TIE, CREATED, COMMUNITY, PRIVATE, LINK, TITLE, DOMAIN, URL, WORDING, _, TRAITS, NEEDS, BYLINE, LANGUAGE =
  1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15

local function is_deleted(post)
  return post[CREATED] == nil or post[CREATED] < 0
end

-- The link under which a live post is listed, if it can have copies.
local function shared_link(post)
  return post[BYLINE] and post[BYLINE].link or (post[URL] ~= '' and post[LINK])
end

-- A language's hot sets go by the first two parts of its tag, which may be empty. Also the first part.
local function language_shelf(tag)
  return tag:match('^[a-z0-9]+%-[a-z0-9]+') or tag:match('^[a-z0-9]*'), tag:match('^[a-z0-9]*')
end
