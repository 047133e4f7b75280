#!lua flags=allow-oom
-- Take on some posts' totals, if no other write has come since `input.follows`. ARGV[4] has a record
-- for each: every shard's upvotes and downvotes, then the total. Returns 1 if they were taken.
--include lib/tallies
if (call('HGET', P .. 'summed', 'turn') or '') ~= input.follows then return 0 end
local ids, records, kept = input.ids, ARGV[4], {}
local size, start = #records / #ids, 8 * SHARDS + 1
local old, found = call_on(ids, 'HMGET', P .. 'totals'), call_on(ids, 'HMGET', P .. 'places')
for i, id in ipairs(ids) do
  local record, was = slice(records, size * (i - 1) + 1, size * i), old[i]
  local ups, downs = unpack_bytes('<ii', record, start)
  if found[i] and record ~= was and (was or record:find('[^%z]')) then
    local old_ups, old_downs = 0, 0
    if was then old_ups, old_downs = unpack_bytes('<ii', was, start) end
    tallies[id], places[id] = {ups, downs, [OLD_NET] = old_ups - old_downs}, found[i]
    counted[#counted + 1] = id
    add_pair(kept, id, record)
  end
end
call_on(kept, 'HSET', P .. 'totals')
save_totals()
announce({['changed:totals'] = counted})
call('HSET', P .. 'summed', 'turn', input.turn, 'at', string.format('%.0f', server_micros()))
if input.cursors then
  call('HSET', P .. 'summed', 'cursors', input.cursors)
  call('HSET', META, 'all_votes', input.votes, 'all_erasures', input.erasures)
end
return 1
