#!lua flags=no-writes
-- This shard's tallies of some posts, or with `input.counts` every shard's counts as it last had them.
--include lib/posts
if not input.counts then return padded(call_on(input.ids, 'HMGET', P .. 'tallies'), 0) end
return joined(call_on(input.ids, 'HMGET', P .. 'totals'), string.rep('\0', 8 * SHARDS), '', 8 * SHARDS)
