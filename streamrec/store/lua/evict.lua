#!lua flags=allow-oom
-- Over the limit on votes that wait for their posts, those that have waited longest give way, if they
-- arrived by `input.arrived_by`. Returns 1 if there may be more to do.
--include lib/ledger
local STEP, dropped = 400, 0
local excess = math.min((call('HGET', META, 'pending_votes') or 0) - input.limit, STEP)
while dropped < excess do
  local id = call('ZRANGEBYSCORE', P .. 'pending', '-inf', input.arrived_by, 'LIMIT', 0, 1)[1]
  if not id then break end
  local user = call('ZRANGE', P .. 'pending:' .. id, 0, 0)[1]
  for i, entry in ipairs(entries_on(user, id)) do
    if entry then drop_action(user, SHARED.letters[i], id, entry) end
  end
  dropped = dropped + 1
end
if dropped > 0 then call('HINCRBY', META, 'pending_dropped', dropped) end
commit()
return dropped == STEP and 1 or 0
