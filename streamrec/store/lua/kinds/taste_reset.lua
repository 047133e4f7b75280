function APPLY.taste_reset(user, hash, time)
  if is_erased(hash, time) or time <= (tonumber(call('HGET', P .. 'resets', user)) or -1) then return end
  call('HSET', P .. 'resets', user, time)
  shelve_feed(user)
  due[user] = true
end

table.insert(FORGET, function(user, time)
  if (tonumber(call('HGET', P .. 'resets', user)) or time) <= time then call('HDEL', P .. 'resets', user) end
end)
