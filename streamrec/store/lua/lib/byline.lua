-- A record's byline is all in it that derives from the author. It is edited as text, since cjson would
-- round the times. No string in a record can match, as its quotes are escaped.
--include lib/prelude lib/record
local function without_byline(record)
  return (record:gsub('{"author":[^}]*}', '{}', 1))
end

-- Every read searches `links`, so it has only the live posts that share a link. `lone` has the others.
local function listed_copies(link)
  return call('ZRANGEBYLEX', P .. 'links', '[' .. link, '(' .. link .. END, 'LIMIT', '0', '2')
end

local function unlist_link(id, post)
  local link = shared_link(post)
  if not link then return end
  if call('ZREM', P .. 'links', link .. id) == 0 then return call('HDEL', P .. 'lone', link) end
  local left = listed_copies(link)
  if #left ~= 1 then return end
  call('ZREM', P .. 'links', left[1])
  call('HSET', P .. 'lone', link, slice(left[1], #link + 1))
end

local function list_link(id, post)
  local link = shared_link(post)
  if not link or (not listed_copies(link)[1] and call('HSETNX', P .. 'lone', link, id) == 1) then return end
  local other = call('HGET', P .. 'lone', link)
  if other == id then return end
  call('HDEL', P .. 'lone', link)
  call('ZADD', P .. 'links', 0, link .. id, 0, link .. (other or id))
end

-- Replace a post's record by one that differs in no more than its links and its wording.
local function restate_post(id, old, new)
  call('SET', P .. 'post:' .. id, new)
  if not call('ZSCORE', P .. 'live', id) then return end
  unlist_link(id, cjson.decode(old))
  list_link(id, cjson.decode(new))
end

local function drop_byline(id)
  local record = call('GET', P .. 'post:' .. id)
  if record then restate_post(id, record, without_byline(record)) end
end
