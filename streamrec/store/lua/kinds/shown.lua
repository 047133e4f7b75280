-- `shown:<user>` has their latest pages, each as ranking/site/impressions.py reads it.
function APPLY.shown(user, hash, time, page)
  local key = P .. 'shown:' .. user
  if time <= now - live_seconds or is_erased(hash, time) or call('ZADD', key, time, page) == 0 then return end
  due[user] = true
  note_activity(user, time)
  call('ZREMRANGEBYSCORE', key, '-inf', now - live_seconds)
  call('ZREMRANGEBYRANK', key, 0, -SHARED.pages_kept - 1)
end

table.insert(FORGET, function(user, time)
  call('ZREMRANGEBYSCORE', P .. 'shown:' .. user, '-inf', time)
end)
