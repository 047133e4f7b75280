-- Votes come in runs, one for each post. `packed` has each one's ledger entry and its user's hash.
function APPLY.vote(ids, lengths, users, packed)
  local ties, i, applied = SHARED.vote_ties, 0, 0
  open_tallies(ids)
  for run, id in ipairs(ids) do
    local field, created, strays = VOTED .. id, places[id] and struct.unpack('<d', places[id]), nil
    for _ = 1, lengths[run] do
      i = i + 1
      local user, entry = users[i], packed:sub(17 * i - 16, 17 * i - 8)
      local time, value = struct.unpack(ENTRY, entry)
      local wins = not (any_erased and is_erased(packed:sub(17 * i - 7, 17 * i), time))
      if wins and call('HSETNX', LEDGER .. user, field, entry) == 0 then
        local old_time, old_value = struct.unpack(ENTRY, call('HGET', LEDGER .. user, field))
        wins = is_later(time, ties[value], old_time, ties[old_value])
        if wins then
          call('HSET', LEDGER .. user, field, entry)
          count(id, old_time, old_value, -1)
        end
      elseif wins and not created then
        strays = strays or {}
        strays[#strays + 1] = user
      end
      if wins then
        count(id, time, value, 1)
        note_entry(user, id, field, entry, time, created or (time > 0 and time or now))
        due[user], applied = true, applied + 1
      end
    end
    if strays then begin_waiting(id, strays) end
  end
  call('HINCRBY', META, 'votes', applied)
end
