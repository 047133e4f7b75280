-- A record's byline is all in it that derives from the author. It is edited as text, since cjson would
-- round the times. No string in a record can match, as its quotes are escaped.
--include lib/prelude lib/record
local function without_byline(record)
  return (record:gsub('{"author":[^}]*}', '{}', 1))
end

local function unlist_link(id, post)
  local link = shared_link(post)
  if link then call('ZREM', P .. 'links', link .. id) end
end

local function list_link(id, post)
  local link = shared_link(post)
  if link then call('ZADD', P .. 'links', 0, link .. id) end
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
