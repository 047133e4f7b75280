#!lua flags=allow-oom
-- One small step of expiry. Returns 1 if there may be more to do.
--include shared record prelude state
local CHANGES_KEPT_SECONDS = 120
local budget = 600

local function older(set, seconds)
  return call('ZRANGEBYSCORE', P .. set, '-inf', now - seconds, 'LIMIT', 0, math.max(budget, 0))
end

-- After the live window has grown, the posts that it now covers go back into the hot sets.
local revived = tonumber(call('HGET', P .. 'site', 'revived'))
if revived then
  local newest = call('ZREVRANGE', P .. 'history', revived, revived + 299, 'WITHSCORES')
  for i = 1, #newest, 2 do
    local post = read_post(newest[i])
    if post then enter_hot(newest[i], post) end
  end
  if #newest == 600 and tonumber(newest[600]) > now - live_seconds then
    call('HINCRBY', P .. 'site', 'revived', 300)
    return 1
  end
  call('HDEL', P .. 'site', 'revived')
end

for _, id in ipairs(older('live', live_seconds)) do
  leave_hot(id, (read_post(id)))
  budget = budget - 1
end

for _, id in ipairs(older('history', history_seconds)) do
  if budget <= 0 then break end
  local ledger, post = P .. 'votes:' .. id, read_post(id)
  if post then
    leave_hot(id, post)
    drop_author(id)
    call('UNLINK', P .. 'post:' .. id)
    pending = pending + call('HLEN', ledger)
  end
  local entries = call('HRANDFIELD', ledger, budget, 'WITHVALUES')
  for i = 1, #entries, 2 do drop_vote(entries[i], id, entries[i + 1], nil) end
  note_post(id)
  budget = budget - 1 - #entries / 2
  if call('EXISTS', ledger) == 0 then call('ZREM', P .. 'history', id) end
end

for _, user in ipairs(older('active', history_seconds)) do
  call('UNLINK', P .. 'feed:' .. user, P .. 'seen:' .. user)
  call('HDEL', P .. 'published', user)
  for _, set in ipairs({'active', 'refreshed'}) do call('ZREM', P .. set, user) end
  budget = budget - 1
end

call('XTRIM', P .. 'changes', 'MINID',
  string.format('%.0f', math.max(now - CHANGES_KEPT_SECONDS, 0)))
commit()
return budget <= 0 and 1 or 0
