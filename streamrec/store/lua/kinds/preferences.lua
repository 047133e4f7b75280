function APPLY.preferences(user, hash, record)
  local new, old = cjson.decode(record), call('GET', P .. 'prefs:' .. user)
  old = old and cjson.decode(old)
  if is_erased(hash, new.timestamp) then return end
  if not old or is_later(new.timestamp, new.tie, old.timestamp, old.tie) then
    call('SET', P .. 'prefs:' .. user, record)
    note_activity(user, new.timestamp)
    due[user] = true
  end
end

table.insert(FORGET, function(user, time)
  local record = call('GET', P .. 'prefs:' .. user)
  if record and cjson.decode(record).timestamp <= time then call('UNLINK', P .. 'prefs:' .. user) end
end)
