#!lua
-- Count these readers as active, and make their feeds due if they are stale.
--include lib/prelude
for _, user in ipairs(input.users) do
  if has_history(user) and call('HEXISTS', P .. 'erasing', user) == 0 then
    call('ZADD', P .. 'active', 'GT', ARGV[2], user)
    local refreshed_at = tonumber(call('ZSCORE', P .. 'refreshed', user)) or 0
    if refreshed_at <= now - input.stale_seconds and not call('ZSCORE', P .. 'leased', user) then
      call('ZADD', P .. 'due', 'NX', ARGV[2], user)
    end
  end
end
return 1
