#!lua flags=no-writes
-- Some posts' records of one length in a hash, with zeros for those that have none.
--include lib/posts
return padded(call_on(input.ids, 'HMGET', P .. input.key), input.bytes)
