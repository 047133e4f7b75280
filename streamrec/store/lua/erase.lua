#!lua flags=allow-oom
-- One small step of one erasure. Returns 1 if there was anything to do.
--include shared record prelude state
local user = call('HRANDFIELD', P .. 'erasing')
if not user then return 0 end
local progress = call('HGET', P .. 'erasing', user)
local hash = progress:sub(1, 8)
local time = tonumber(call('HGET', P .. 'erased', hash))
local scan = call('HSCAN', P .. 'hidden:' .. user, progress:sub(9), 'COUNT', 300)

for i = 1, #scan[2], 2 do
  local id = scan[2][i]
  local post, record = read_post(id)
  local entry = call('HGET', P .. 'votes:' .. id, user)
  if entry and select(2, struct.unpack(ENTRY, entry)) <= time then
    drop_vote(user, id, entry, post)
  end
  if call('HGET', P .. 'authors', id) == hash .. user and post[CREATED] <= time then
    drop_author(id)
    note_post(id, record)
  end
end

if scan[1] ~= '0' then
  call('HSET', P .. 'erasing', user, hash .. scan[1])
else
  local preferences = call('GET', P .. 'prefs:' .. user)
  if preferences and cjson.decode(preferences).timestamp <= time then
    call('UNLINK', P .. 'prefs:' .. user)
  end
  call('ZREMRANGEBYSCORE', P .. 'seen:' .. user, '-inf', time)
  for _, set in ipairs({'active', 'refreshed', 'due'}) do call('ZREM', P .. set, user) end
  for _, map in ipairs({'published', 'erasing'}) do call('HDEL', P .. map, user) end
  call('SREM', P .. 'republish', user)
  if call('EXISTS', P .. 'hidden:' .. user) == 0 then changed.forgotten[1] = hash end
  -- The outbox keeps the id only until a tombstone, or the feed of a new history, is published.
  if has_history(user) or call('HEXISTS', P .. 'meta', 'kafka') == 1 then
    call('SADD', P .. 'republish', user)
    call('ZADD', P .. 'due', now, user)
  end
end
commit()
return 1
