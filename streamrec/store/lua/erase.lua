#!lua flags=allow-oom
-- One small step of one erasure. Returns 1 if there was anything to do.
--include lib/kinds lib/scan
local STEP = 300
local disowned = call('SRANDMEMBER', P .. 'disowning')
if disowned then
  local time = call('HGET', P .. 'erased', disowned)
  for i, id in ipairs(call('ZRANGEBYSCORE', AUTHORED .. disowned, '-inf', time, 'LIMIT', 0, STEP)) do
    drop_author(id)
    reshelve(id)
    posted[i] = id
  end
  if #posted < STEP then call('SREM', P .. 'disowning', disowned) end
  commit()
  return 1
end

local user = call('HRANDFIELD', P .. 'erasing')
if not user then return 0 end
local progress = call('HGET', P .. 'erasing', user)
local hash = progress:sub(1, 8)
local time = tonumber(call('HGET', P .. 'erased', hash))
local scan = scan_on('HSCAN', LEDGER .. user, progress:sub(9), STEP)

for i = 1, #scan[2], 2 do
  local letter, id, entry = scan[2][i]:sub(1, 1), scan[2][i]:sub(2), scan[2][i + 1]
  if struct.unpack(ENTRY, entry) <= time then
    if letter == WROTE then
      drop_author(id)
      reshelve(id)
      posted[#posted + 1] = id
    else
      drop_action(user, letter, id, entry)
    end
  elseif letter ~= WROTE then
    restate_action(user, scan[2][i], entry, flagged(entry, false, first_time(entry, time + live_seconds)))
    drop_recent(user)
  end
end

if scan[1] ~= '0' then
  call('HSET', P .. 'erasing', user, hash .. scan[1])
else
  for _, forget in ipairs(FORGET) do forget(user, time, hash) end
  drop_feed(user)
  for _, map in ipairs({'erasing', 'sweeping'}) do call('HDEL', P .. map, user) end
  for _, set in ipairs({'due', 'leased'}) do call('ZREM', P .. set, user) end
  call('SREM', P .. 'republish', user)
  call('HINCRBY', META, 'erasures', 1)
  if call('EXISTS', LEDGER .. user) == 1 then call('ZADD', P .. 'oldest', 0, user) end
  -- The outbox keeps the id only until the tombstone, and the feed of any new history, is published.
  local is_published = call('HEXISTS', META, 'kafka') == 1
  if is_published then call('SADD', P .. 'tombstones', user) end
  if is_published or has_history(user) then call('ZADD', P .. 'due', ARGV[2], user) end
  if not has_history(user) then call('ZREM', P .. 'active', user) end
end
commit()
return 1
