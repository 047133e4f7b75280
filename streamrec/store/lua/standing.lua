#!lua flags=allow-oom
-- Take on some users' standings, and then a small step of counting their actions accordingly. Each of
-- `input` is a user, whether they have earned one, and the ring they are suspected of.
-- Returns 1 if steps are left.
--include lib/ledger lib/scan
local budget, QUEUE = 150, P .. 'revaluing'
for _, verdict in ipairs(input) do
  local user, is_earned, ring = unpack(verdict)
  if call('EXISTS', LEDGER .. user) == 1 and call('HEXISTS', P .. 'erasing', user) == 0 then
    call(is_earned and 'SADD' or 'SREM', P .. 'earned', user)
    call('HSET', QUEUE, user, 0)
    if ring == '' or call('HGET', P .. 'irregular', user) == '1' then call('HDEL', P .. 'suspects', user) else call('HSET', P .. 'suspects', user, ring) end
  end
end

while budget > 0 do
  local user, cursor = unpack(call('HRANDFIELD', QUEUE, 1, 'WITHVALUES'))
  if not user then break end
  local scan, is_earned = scan_on('HSCAN', LEDGER .. user, cursor, 100), call('SISMEMBER', P .. 'earned', user) == 1
  for i = 1, #scan[2], 2 do
    local field, entry = scan[2][i], scan[2][i + 1]
    if field:sub(1, 1) ~= WROTE then restate_action(user, field, entry, flagged(entry, is_earned, first_time(entry))) end
  end
  if scan[1] == '0' then call('HDEL', QUEUE, user) else call('HSET', QUEUE, user, scan[1]) end
  budget = budget - 2 - #scan[2] / 2
end
commit()
return call('EXISTS', QUEUE)
