#!lua flags=no-writes
-- This shard's last change of a tally and its counters, then the state of its totals.
--include lib/prelude
local top = call('ZRANGE', P .. 'changed:tallies', -1, -1, 'WITHSCORES')[2]
local counts, summed = call('HMGET', META, 'votes', 'erasures', 'interactions'), call('HMGET', P .. 'summed', 'cursors', 'turn', 'at')
return {
  tonumber(top or 0), (counts[1] or 0) + (counts[3] or 0), counts[2] or 0, call('HEXISTS', P .. 'site', 'unavailable'),
  summed[1] or '[]', summed[2] or '', server_micros() - (summed[3] or 0),
}
