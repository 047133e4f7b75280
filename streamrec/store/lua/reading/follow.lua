#!lua flags=no-writes
-- The site's state, what has changed after two positions, and optionally one user's context.
--include lib/posts lib/context
local state = call('HMGET', META, 'head', unpack(input.meta))
local head = table.remove(state, 1)

-- About `most` posts, ending with the last of a commit, and the position that they reach.
local function changed(set, after, most, describe)
  if after == '' or after == head then return {head} end
  local key, reached = P .. 'changed:' .. set, head
  local ids = call('ZRANGEBYSCORE', key, '(' .. after, '+inf', 'LIMIT', 0, most)
  if #ids == most then
    reached = string.format('%.0f', call('ZSCORE', key, ids[most]))
    ids = call('ZRANGEBYSCORE', key, '(' .. after, reached)
  end
  return {reached, #ids > 0 and describe(ids) or nil}
end

return {
  head, state, call('HMGET', P .. 'site', 'live_seconds', 'history_seconds', 'unavailable'),
  changed('posts', input.posts, 300, posts_of), changed('tallies', input.tallies, 2000, tallies_of),
  input.user ~= '' and context(input.user),
}
