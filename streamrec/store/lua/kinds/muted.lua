-- `names` has the id behind each hash that someone has muted, so that their preferences can be shown.
function APPLY.muted(user, hash, time)
  local old = call('HGET', P .. 'names', hash)
  if not is_erased(hash, time) and (not old or struct.unpack('<d', old) < time) then
    call('HSET', P .. 'names', hash, struct.pack('<d', time) .. user)
  end
end

table.insert(FORGET_BY_HASH, function(hash, time)
  local old = call('HGET', P .. 'names', hash)
  if old and struct.unpack('<d', old) <= time then call('HDEL', P .. 'names', hash) end
end)
