#!lua flags=allow-oom
-- One small step of following a change of rules: in the hot sets, or in the tallies that a suspended
-- user has voted in. Returns 1 if there was anything to do.
--include lib/ledger lib/scan
local STEP = 200

local function go_on(queue, name, cursor)
  if cursor == '0' then call('HDEL', P .. queue, name) else call('HSET', P .. queue, name, cursor) end
  return cursor == '0'
end

local function reshelve_some(set, cursor)
  local scan = scan_on('ZSCAN', set, cursor, STEP)
  for i = 1, #scan[2], 2 do reshelve(scan[2][i]) end
  if go_on('reshelving', set, scan[1]) and set == P .. 'live' then call('HSET', P .. 'site', 'languages', 'ready') end
end

local function recount_some(user, cursor)
  local scan, is_suspended = scan_on('HSCAN', LEDGER .. user, cursor, STEP), call('HGET', P .. 'irregular', user) == '1'
  for i = 1, #scan[2], 2 do
    local id = scan[2][i]:sub(2)
    if scan[2][i]:sub(1, 1) == WROTE then
      reshelve(id)
    elseif call(is_suspended and 'SADD' or 'SREM', UNCOUNTED .. user, scan[2][i]) == 1 then
      open_tallies({id})
      count(id, is_suspended and -1 or 1, as_counted(scan[2][i + 1]))
    end
  end
  if go_on('recounting', user, scan[1]) then
    if not is_suspended then call('HDEL', P .. 'irregular', user) end
    call('HINCRBY', META, 'erasures', 1) -- so that the groups of users are fitted again
  end
end

local set, user = call('HRANDFIELD', P .. 'reshelving', 1, 'WITHVALUES'), call('HRANDFIELD', P .. 'recounting', 1, 'WITHVALUES')
if set[1] then reshelve_some(unpack(set)) end
if user[1] then recount_some(unpack(user)) end
commit()
return (set[1] or user[1]) and 1 or 0
