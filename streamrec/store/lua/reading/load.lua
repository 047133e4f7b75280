#!lua flags=no-writes
-- The next posts of the history, oldest first. A load begins with the live posts' `input.older`
-- elders, and goes on after a post and its time. Returns how many are left, the next such pair, the
-- time of the post before these, and the posts.
--include lib/posts
local history, rank = P .. 'history', nil
if not input.after then
  rank = math.max(call('ZCOUNT', history, '-inf', now - windows()) - input.older, 0)
elseif call('ZSCORE', history, input.after[1]) == input.after[2] then
  rank = call('ZRANK', history, input.after[1]) + 1
else
  rank = call('ZCOUNT', history, '-inf', '(' .. input.after[2])
end
local ids = call('ZRANGE', history, rank, rank + 399)
local last = ids[#ids]
return {
  call('ZCARD', history) - rank - #ids,
  last and {last, call('ZSCORE', history, last)} or false,
  rank > 0 and call('ZRANGE', history, rank - 1, rank - 1, 'WITHSCORES')[2],
  posts_of(ids),
}
