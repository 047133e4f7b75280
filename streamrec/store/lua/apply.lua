#!lua
-- Apply a batch atomically: its events, the due marks and the Kafka offsets reached. ARGV[4] belongs
-- to the votes. Returns 'applied', or why nothing was written.
--include lib/kinds
if #input.offsets == 0 and call('HEXISTS', META, 'kafka') == 1 then return 'around the log' end
for _, offsets in ipairs(input.offsets) do
  if (tonumber(call('HGET', P .. 'offsets', offsets[1])) or -1) ~= offsets[2] then return 'rewound' end
end

for _, effect in ipairs(input.effects) do APPLY[effect[1]](unpack(effect, 2)) end
if input.votes then APPLY.vote(input.votes, ARGV[4]) end

if input.keeps_feeds then
  local marks, marked_at, n = {}, tostring(input.sent_at), 0
  for user in pairs(due) do marks[n + 1], marks[n + 2], n = marked_at, user, n + 2 end
  call_on(marks, 'ZADD', P .. 'due', 'NX')
end
for _, offsets in ipairs(input.offsets) do
  if offsets[3] >= 0 then call('HSET', P .. 'offsets', offsets[1], offsets[3]) end
end
if #posted > 0 then
  call('HINCRBY', META, 'posts', #posted)
  call('HSET', META, 'posts_at', ARGV[2])
end
if input.rejected > 0 then call('HINCRBY', META, 'rejected', input.rejected) end
commit()
return 'applied'
