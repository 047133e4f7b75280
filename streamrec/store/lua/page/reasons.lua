-- A stored reason may have stopped being true. This checks all that a frontend's rights can see.
--include page/gate
local REASON = SHARED.numbers

-- The upvoted post behind a reason, unless the vote is undone or the user may no longer see the post.
local function liked_post(request, id)
  if request.liked[id] == nil then
    local post = redis.call('HGET', request.P .. 'hidden:' .. request.user, id) and read_post(request, id)
    request.liked[id] = post and request.may_see(post) and post or false
  end
  return request.liked[id]
end

local function is_true(request, reason, because, post, net)
  if because then
    local liked = liked_post(request, because)
    if not liked then return false end
    if reason == REASON.author then return post[BYLINE].author and post[BYLINE].author == liked[BYLINE].author end
    if reason == REASON.domain then return post[DOMAIN] == liked[DOMAIN] end
    return reason ~= REASON.community or post[COMMUNITY] == liked[COMMUNITY]
  end
  if reason == REASON.subscribed then return request.subscribed[post[COMMUNITY]] end
  if reason == REASON.bonus then return (request.handicaps[post[COMMUNITY]] or 0) < 0 end
  if reason == REASON.community then return request.has_acted end
  if reason == REASON.new then return request.now - post[CREATED] < SHARED.new_seconds end
  if reason == REASON.chance then return net < SHARED.popular_net end
  if reason == REASON.rising then return net > 0 end
  if reason == REASON.popular then return net >= SHARED.popular_net end
  return reason ~= REASON.author_record or post[BYLINE].author
end

-- The words, the code and the upvoted post to show. A reason that is no longer true gives way to hot.
local function explain(request, reason, because, post, net)
  if not is_true(request, reason, because, post, net) then reason, because = REASON.hot, nil end
  local words = SHARED.reasons[reason + 1]
  if words:byte(-1) == 125 then -- it ends in a name between braces
    words = words:gsub('{(%a+)}', {community = post[COMMUNITY], domain = post[DOMAIN]})
  end
  return words, SHARED.codes[reason + 1], because
end
