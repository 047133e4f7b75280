#!lua flags=no-writes
-- The change sets after `input.after`, the site's state, and optionally one user's context.
--include prelude
local reply = {
  call('HMGET', P .. 'meta', 'head', 'posts', 'votes', 'clusters_version', 'weights_version'),
  call('HMGET', P .. 'site', 'live_seconds', 'history_seconds', 'unavailable'),
  input.after ~= '' and call('XRANGE', P .. 'changes', '(' .. input.after, '+', 'COUNT', 16) or {},
}
if input.user ~= '' then reply[4], reply[5] = context(input.user) end
return reply
