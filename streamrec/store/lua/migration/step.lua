#!lua flags=allow-oom
-- One step from format 1 to format 2. Each is harmless to repeat, and leaves all that the read
-- function uses as it should be. Returns how many of its items are done, and the server's run: another
-- may lack the earlier calls for these items, so there the page is given up and read again.
--include lib/ledger lib/scan
if call('HGET', META, 'migration') ~= input.from or (input.run or run_mark()) ~= run_mark() then
  return {#input.items, run_mark()}
end
local STEPS, budget = {}, 1000

-- Votes move from `votes:<post>` to their users' ledgers. The net scores are right already.
function STEPS.posts(id, record)
  local old, post = P .. 'votes:' .. id, record and cjson.decode(record)
  if post then
    restate_post(id, call('GET', P .. 'post:' .. id), record)
    place_post(id, post)
    local author = call('HGET', P .. 'authors', id)
    if author then add_authorship(author:sub(9), id, post[CREATED]) end
  end
  open_tallies({id})
  local votes, users, field = call('HRANDFIELD', old, budget, 'WITHVALUES'), {}, VOTED .. id
  for i = 1, #votes, 2 do
    local user, entry = votes[i], votes[i + 1]:sub(9)
    local time, value = struct.unpack(ENTRY, entry)
    call('HSET', LEDGER .. user, field, entry)
    count(id, 1, time, value)
    if value == 0 then rehide(user, id) end
    note_activity(user, time, post and struct.unpack('<d', places[id]) or time)
    users[#users + 1] = user
  end
  call_on(users, 'HDEL', old)
  if not post and #users > 0 then begin_waiting(id, users) end
  budget = budget - 3 - #users - #(record or '') / 500
  if call('EXISTS', old) == 1 then return false end
  if not post then call('ZREM', P .. 'history', id) end
  return true
end

function STEPS.preferences(user, record)
  budget = budget - 1 - #record / 500
  return call('SET', P .. 'prefs:' .. user, record)
end

STEPS.mutes = STEPS.preferences

function STEPS.feeds(user, active_at)
  budget = budget - 1
  return call('EXISTS', P .. 'feed:' .. user) == 0 or call('ZADD', P .. 'stored', active_at, user)
end

function STEPS.weights()
  return call('HSET', P .. 'models', 'weights', ARGV[4])
end

local done = 0
while done < #input.items and budget > 0 and STEPS[input.step](unpack(input.items[done + 1])) do
  done, budget = done + 1, math.floor(budget)
end
save_tallies()
save_users()
if done == #input.items and input.reached == '' then
  call('UNLINK', P .. 'changes')
  call('HDEL', META, 'migration')
elseif done == #input.items then
  call('HSET', META, 'migration', input.reached)
end
return {done, run_mark()}
