-- Each start of Redis orders its hashes and sets anew, so after a restart, a failover or a slot's move
-- a plain cursor would skip members. Here a cursor names the server's run, and starts over in another.
--include lib/prelude
local server_run
local function run_mark()
  server_run = server_run or '@' .. call('INFO', 'server'):match('run_id:(%x+)')
  return server_run
end

-- As the command answers: the next cursor, which is '0' at the end, and the items. SCAN's key is a pattern.
local function scan_on(command, key, cursor, count)
  local from = cursor ~= '0' and cursor:match('^(%d+)' .. run_mark() .. '$') or '0'
  local reply = command == 'SCAN' and call(command, from, 'MATCH', key, 'COUNT', count) or call(command, key, from, 'COUNT', count)
  if reply[1] ~= '0' then reply[1] = reply[1] .. run_mark() end
  return reply
end
