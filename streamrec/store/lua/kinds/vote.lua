-- Marks are pairs of a time and a user. Python makes them, once for a whole batch, as that is much
-- cheaper. It cannot know who has been erased, so those users' are left out here.
local function mark(set, comparison, marks, erased)
  local kept = marks
  if next(erased) then
    kept = {}
    for i = 2, #marks, 2 do
      if not erased[marks[i]] then add_pair(kept, marks[i - 1], marks[i]) end
    end
  end
  call_on(kept, 'ZADD', P .. set, comparison)
end

-- Marks, and else the lease, provide for a vote on a live post. Any other is noted here.
-- Interactions of one kind go the same way under their own letter.
-- Votes come in runs, one for each post. `packed` has each one's ledger entry, the flag EARNED and its
-- user's hash.
function APPLY.vote(votes, packed)
  local users, ties, erased, i, applied = votes.users, SHARED.vote_ties, {}, 0, 0
  local has_recent = call('SMISMEMBER', P .. 'recents', unpack(users))
  local irregular = any_uncounted and call('HMGET', P .. 'irregular', unpack(users)) or {}
  local earned = call('EXISTS', P .. 'earned') == 1 and call('SMISMEMBER', P .. 'earned', unpack(users)) or {}
  local has_marks = votes.has_marks
  open_tallies(votes.posts)
  for run, id in ipairs(votes.posts) do
    local field, created, strays = votes.letter .. id, places[id] and struct.unpack('<d', places[id]), nil
    for _ = 1, votes.runs[run] do
      i = i + 1
      local user, time, value, entry = users[i], unpack_bytes(ENTRY, packed, 18 * i - 17)
      local is_earned, first = earned[i] == 1, time
      local erased_at = any_erased and call('HGET', P .. 'erased', slice(packed, 18 * i - 7, 18 * i))
      local wins = not erased_at or time > tonumber(erased_at)
      entry = slice(packed, 18 * i - 17, 18 * i - (is_earned and 8 or 9))
      if erased_at then erased[user] = true end
      if wins and call('HSETNX', LEDGER .. user, field, entry) == 0 then
        local old = call('HGET', LEDGER .. user, field)
        local old_time, old_value = unpack_bytes(ENTRY, old)
        local void_until = erased_at and erased_at + live_seconds
        local earliest = math.min(first_time(entry, void_until), first_time(old, void_until))
        wins = is_later(time, ties[value], old_time, ties[old_value])
        entry = flagged(wins and entry or old, is_earned, earliest)
        if wins then
          call('HSET', LEDGER .. user, field, entry)
          if not irregular[i] or call('SREM', UNCOUNTED .. user, field) == 0 then count(id, -1, as_counted(old)) end
          first = as_counted(entry)
        elseif earliest < first_time(old) then
          restate_action(user, field, old, entry)
          drop_recent(user)
        end
      elseif wins and not created then
        strays = strays or {}
        strays[#strays + 1] = user
      end
      if wins then
        if irregular[i] == '1' then call('SADD', UNCOUNTED .. user, field) else count(id, 1, first, value, is_earned) end
        if value == 0 then rehide(user, id) else call('HSET', HIDDEN .. user, id, '1') end
        if has_recent[i] == 1 then add_to_recent(user, field, entry) end
        if erased_at or (created or time) < (has_marks and time > 0 and time or now) - live_seconds then
          note_activity(user, time, created or time)
        end
        due[user], applied = true, applied + 1
      end
    end
    if strays then begin_waiting(id, strays) end
  end
  mark('active', 'GT', votes.newest, erased)
  mark('oldest', 'LT', votes.oldest, erased)
  call('HINCRBY', META, votes.letter == VOTED and 'votes' or 'interactions', applied)
end
