-- The name of a field that no event has. It may be a user's id, so it goes to that user's shard.
function APPLY.ignored(name, hash, kind)
  local key, most = P .. 'ignored', 50
  if call('HEXISTS', P .. 'erased', hash) == 1 then return end
  if call('HEXISTS', key, name) == 0 and call('HLEN', key) >= most then call('HDEL', key, call('HRANDFIELD', key)) end
  call('HSET', key, name, kind .. ' ' .. ARGV[2])
  call('EXPIRE', key, SHARED.ignored_seconds)
end

table.insert(FORGET, function(user)
  call('HDEL', P .. 'ignored', user)
end)
