#!lua flags=no-writes
-- The site's state, what has changed after three positions, and optionally one user's context.
--include lib/posts lib/context
local state = call('HMGET', META, 'head', unpack(input.meta))
local head = table.remove(state, 1)

local function changed(set, after, most, describe)
  if after == '' or after == head then return {head} end
  local ids, reached = changed_after('changed:' .. set, after, most)
  return {reached or head, #ids > 0 and describe(ids) or nil}
end

return {
  head, state, call('HMGET', P .. 'site', 'live_seconds', 'history_seconds', 'unavailable', 'default', 'experiment', 'pinned'),
  changed('posts', input.posts, 300, posts_of), changed(TOTALS, input.tallies, 2000, tallies_of),
  changed('rules', input.rules, 1000, rules_of), input.user ~= '' and context(input.user),
}
