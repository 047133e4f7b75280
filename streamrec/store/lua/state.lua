-- What the scripts that change the ledger share.
local live_seconds, history_seconds = windows()
local ENTRY = '<c8db' -- a ledger entry: the user's keyed hash, the time and the value
local pending = 0 -- the change in the number of votes whose post has not arrived

local function read_post(id)
  local record = call('GET', P .. 'post:' .. id)
  return record and cjson.decode(record), record
end

local function hot(post, net)
  local order = math.log10(math.max(math.abs(net), 1))
  local points = (post[CREATED] - SHARED.epoch) / SHARED.seconds_per_point
  return string.format('%.7f', (net < 0 and -order or order) + points)
end

local function hot_sets(post)
  local sets = {}
  if not post[PRIVATE] then sets[1] = P .. 'hot' end
  if post[COMMUNITY] ~= '' then sets[#sets + 1] = P .. 'hot:' .. post[COMMUNITY] end
  return sets
end

local function enter_hot(id, post)
  if post[CREATED] <= math.max(now - live_seconds, -1) then return end
  local score = hot(post, tonumber(call('HGET', P .. 'net', id)) or 0)
  call('ZADD', P .. 'live', post[CREATED], id)
  if post[URL] ~= '' then call('ZADD', P .. 'links', 0, post[LINK] .. id) end
  for _, set in ipairs(hot_sets(post)) do call('ZADD', set, score, id) end
end

local function leave_hot(id, post)
  if call('ZREM', P .. 'live', id) == 1 then
    call('ZREM', P .. 'links', post[LINK] .. id)
    for _, set in ipairs(hot_sets(post)) do call('ZREM', set, id) end
  end
end

local function add_to_net(id, post, step)
  if step == 0 then return end
  local net = call('HINCRBY', P .. 'net', id, step)
  if net == 0 then call('HDEL', P .. 'net', id) end
  local moves = math.max(math.abs(net), math.abs(net - step)) > 1 -- -1, 0 and 1 score alike
  if moves and post and not is_deleted(post) then
    local score = hot(post, net)
    for _, set in ipairs(hot_sets(post)) do call('ZADD', set, 'XX', score, id) end
  end
end

-- hidden:<user> names each post that holds the user's id: 1 if feeds leave it out, 0 if undone.
local function relink(user, id)
  local entry = call('HGET', P .. 'votes:' .. id, user)
  local author = call('HGET', P .. 'authors', id)
  if (author and author:sub(9) == user) or (entry and entry:byte(17) ~= 0) then
    call('HSET', P .. 'hidden:' .. user, id, '1')
  elseif entry then
    call('HSET', P .. 'hidden:' .. user, id, '0')
  else
    call('HDEL', P .. 'hidden:' .. user, id)
  end
end

local function drop_author(id)
  local author = call('HGET', P .. 'authors', id)
  if author then
    call('HDEL', P .. 'authors', id)
    relink(author:sub(9), id)
  end
end

local function drop_vote(user, id, entry, post)
  local hash, _, value = struct.unpack(ENTRY, entry)
  call('HDEL', P .. 'votes:' .. id, user)
  if not post then pending = pending - 1 end
  add_to_net(id, post, -value)
  relink(user, id)
  note_vote(id, struct.pack(ENTRY, hash, 0, 0))
end

-- Each change set names the one before it, so a reader notices a trimmed or rewound log.
local function commit()
  if pending ~= 0 then call('HINCRBY', P .. 'meta', 'pending_votes', pending) end
  if #changed.posted + #changed.voted + #changed.forgotten == 0 then return end
  local head = call('HGET', P .. 'meta', 'head')
  local seconds, micros = head:match('(%d+)-(%d+)')
  local time = call('TIME')
  local id = string.format('%.0f-%.0f', math.max(tonumber(seconds), math.floor(now)),
    math.max(tonumber(micros) + 1, time[1] * 1e6 + time[2]))
  call('XADD', P .. 'changes', id, 'previous', head, unpack(change_set()))
  call('HSET', P .. 'meta', 'head', id)
end
