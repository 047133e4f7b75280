-- The fields of a stored post, in the order of ranking.site.records.PostRecord.
local VERSION, TIE, CREATED, COMMUNITY, PRIVATE, LINK, TITLE, DOMAIN, URL, WORDING, _, TRAITS, NEEDS =
  1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13

local function is_deleted(post)
  return post[CREATED] == nil or post[CREATED] < 0
end
