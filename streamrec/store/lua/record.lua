-- The fields of a stored post, in the order of ranking.records.PostRecord.
local VERSION, TIE, CREATED, COMMUNITY, PRIVATE, LINK, TITLE, DOMAIN, URL, WORDING =
  1, 2, 3, 4, 5, 6, 7, 8, 9, 10

local function is_deleted(post)
  return post[CREATED] == nil or post[CREATED] < 0
end
