-- A page's posts: those of the stored feed that it may have, and then the fill.
--include page/fill

-- `is_own` says that the post is where the request's arm has ranked it.
local function add(request, id, post, reason, because, is_own)
  local community, author = post[COMMUNITY], post[BYLINE].author
  request.shown[post[LINK]], request.counts[community] = true, (request.counts[community] or 0) + 1
  if author then request.authors[author] = (request.authors[author] or 0) + 1 end
  request.items[#request.items + 1] = {id, post, reason, because, is_own}
end

local function begin_page(request, links)
  request.items, request.shown, request.counts, request.authors = {}, {}, {}, {}
  for i = 1, #links, LINK_LENGTH do request.shown[links:sub(i, i + LINK_LENGTH - 1)] = true end
end

-- Add a stored feed's next post that the page may have, and return whether there was one.
local function add_stored(request, admit, items)
  local own_set = request.community and request.P .. 'hot:' .. request.community
  while wants_more(request) do
    if request.stored_read == #items and items.whole then
      for i, item in ipairs(cjson.decode(items.whole).items) do items[i] = item end
      items.whole = nil
    end
    local item = items[request.stored_read + 1]
    if not item then return end
    request.stored_read = request.stored_read + 1
    local post = (not own_set or redis.call('ZSCORE', own_set, item.post_id)) and admit(item.post_id)
    if post then
      add(request, item.post_id, post, item.reason, item.because_post_id, true)
      return true
    end
  end
end

-- A stored feed lacks what the user knows. Those posts keep their places in the fill, and it has the others.
local function merge_stored(request, admit, items, links)
  local filled, unknown = request.items, {}
  local function add_again(item)
    return item and #request.items < request.limit and not request.shown[item[2][LINK]] and add(request, unpack(item, 1, 5))
  end
  begin_page(request, links)
  for _, item in ipairs(filled) do
    if request.knows(item[1]) or not add_stored(request, admit, items) then add_again(item) else unknown[#unknown + 1] = item end
  end
  for _, item in ipairs(unknown) do add_again(item) end
end

local function choose(request, items, links)
  begin_page(request, links)
  local admit = gate(request)
  if request.include_seen then
    fill(request, admit, add)
    if #request.items == request.limit or request.is_exhausted then merge_stored(request, gate(request), items, links) end
    return
  end
  while add_stored(request, admit, items) do end
  if #request.items < request.limit then fill(request, admit, add) end
end
