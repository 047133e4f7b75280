#!lua
-- Make `recent:<user>` in two steps. Without ARGV[4], start the list, so that it catches the entries
-- that come while the ledger is scanned. With it, fill in what the scan found, if the list still is
-- this caller's.
--include lib/context
local KEPT_SECONDS = 86400
local key, claim = P .. 'recent:' .. input.user, '?' .. revivals .. input.token
if call('EXISTS', P .. 'ledger:' .. input.user) == 0 then return 0 end -- erased meanwhile
if not ARGV[4] then
  call('UNLINK', key)
  call('RPUSH', key, claim)
  call('EXPIRE', key, KEPT_SECONDS)
  call('SADD', P .. 'recents', input.user)
elseif call('LINDEX', key, 0) == claim then
  call('LSET', key, 0, revivals .. ARGV[4])
end
return 1
