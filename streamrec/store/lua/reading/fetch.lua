#!lua flags=no-writes
-- The posts with these ids.
--include lib/posts
return posts_of(input)
