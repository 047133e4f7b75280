#!lua flags=no-writes
-- A change set for as many of the posts in `input.ids` as fit one short call. It resumes the first
-- post's votes at `input.cursor`. Returns the posts finished, the next cursor and the change set.
--include prelude
local budget, finished, cursor = 5000, 0, input.cursor
for _, id in ipairs(input.ids) do
  if cursor == '0' then
    local record = call('GET', P .. 'post:' .. id)
    if record then note_post(id, record, call('HGET', P .. 'authors', id)) end
    budget = budget - 3 - (record and #record or 0) / 500
  end
  local ledger = P .. 'votes:' .. id
  if cursor == '0' and call('HLEN', ledger) <= 2000 then
    local entries = call('HVALS', ledger)
    for i = 1, #entries do note_vote(id, entries[i]) end
    budget = budget - #entries
  else
    local scan = call('HSCAN', ledger, cursor, 'COUNT', 4000)
    for i = 2, #scan[2], 2 do note_vote(id, scan[2][i]) end
    cursor, budget = scan[1], 0
  end
  if cursor == '0' then finished = finished + 1 end
  if budget <= 0 then break end
end
return {finished, cursor, change_set()}
