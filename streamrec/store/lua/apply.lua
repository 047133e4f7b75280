#!lua
-- Apply one call of a batch atomically: its events, the due marks and, with the last call, the Kafka
-- offsets reached. ARGV[4] onwards belong to the votes. Returns 'applied', 'untidy' if steps of erase.lua or
-- tidy.lua are left, or why nothing was written.
--include lib/kinds
local BATCH_SECONDS = 600
local is_fed, awaits, secret = unpack(call('HMGET', META, 'kafka', 'awaits', 'secret'))
local is_logged, has_news, has_overlap, reached = #input.offsets > 0, false, false, {}
if is_fed and not is_logged then return 'around the log' end
if is_logged and (not is_fed or (awaits and awaits ~= input.topic)) then return 'behind' end
if secret:sub(1, #input.secret) ~= input.secret then return 'behind' end
for _, offsets in ipairs(input.offsets) do
  local partition, first, last = unpack(offsets)
  local stored = tonumber(call('HGET', P .. 'offsets', partition)) or 0
  if stored < first then return 'behind' end
  has_news, has_overlap = has_news or stored < last, has_overlap or stored > first
  add_pair(reached, partition, math.max(stored, last))
end
if has_overlap and not has_news then return 'ahead' end

-- A failover between two calls may have lost the earlier one, so each signs a list.
local signed = P .. 'batch:' .. input.batch
if not input.is_last then
  call('SADD', signed, input.number)
  call('EXPIRE', signed, BATCH_SECONDS)
elseif input.number > 0 then
  if call('SCARD', signed) < input.number then return 'behind' end
  call('DEL', signed)
end

for _, effect in ipairs(input.effects) do APPLY[effect[1]](unpack(effect, 2)) end
for i, votes in ipairs(input.votes) do APPLY.vote(votes, ARGV[3 + i]) end

if input.keeps_feeds then
  local marks, marked_at, n = {}, tostring(input.sent_at), 0
  for user in pairs(due) do marks[n + 1], marks[n + 2], n = marked_at, user, n + 2 end
  call_on(marks, 'ZADD', P .. 'due', 'NX')
end
if #posted > 0 then
  call('HINCRBY', META, 'posts', #posted)
  call('HSET', META, 'posts_at', ARGV[2])
end
if input.is_last then
  call_on(reached, 'HSET', P .. 'offsets')
  if not has_overlap then
    APPLY.rejected(input.rejected)
    if input.too_old > 0 then call('HINCRBY', META, 'too_old', input.too_old) end
  end
end
commit()
return call('EXISTS', P .. 'erasing', P .. 'disowning', P .. 'reshelving', P .. 'recounting') > 0 and 'untidy' or 'applied'
