function APPLY.seen(user, hash, time, ids)
  local key, most = P .. 'seen:' .. user, 10000
  if time <= now - live_seconds or is_erased(hash, time) then return end
  for _, id in ipairs(ids) do
    if call('ZADD', key, 'GT', time, id) == 1 then due[user] = true end
  end
  note_activity(user, time)
  call('ZREMRANGEBYSCORE', key, '-inf', now - live_seconds - 600)
  call('ZREMRANGEBYRANK', key, 0, -most - 1)
end

table.insert(FORGET, function(user, time)
  call('ZREMRANGEBYSCORE', P .. 'seen:' .. user, '-inf', time)
end)
