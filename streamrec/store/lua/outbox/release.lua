#!lua flags=allow-oom
-- End leases, recording what was published. Where a lease was lost, or its feed was not stored, this
-- worker's record may have overtaken a newer one, so the user's feed is published once more.
--include lib/prelude
local users, token, ended, versions = input.users, tonumber(input.token), {}, {}
local deadlines, is_kept = call_on(users, 'ZMSCORE', P .. 'leased'), call_on(users, 'HMGET', P .. 'published')
for i, user in ipairs(users) do
  local version, done, is_erased = unpack(input.feeds[i])
  local holds = tonumber(deadlines[i]) == token
  if holds then ended[#ended + 1] = user end
  if not (holds and done) then
    call('SADD', P .. 'republish', user)
    call('ZADD', P .. 'due', 'NX', ARGV[2], user)
  else
    if is_erased then call('SREM', P .. 'tombstones', user) end
    if version ~= '' and is_kept[i] then add_pair(versions, user, version) end
  end
end
call_on(ended, 'ZREM', P .. 'leased')
call_on(versions, 'HSET', P .. 'published')
if input.published > 0 then call('HINCRBY', META, 'feeds', input.published) end
return 1
