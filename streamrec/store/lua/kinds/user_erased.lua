-- An erasure is in force from here on. erase.lua takes the user's traces away in small steps.
local function enforce(hash, time)
  any_erased = true
  call('HSET', P .. 'erased', hash, time)
  for _, forget in ipairs(FORGET_BY_HASH) do forget(hash, time) end
  if call('EXISTS', AUTHORED .. hash) == 1 then call('SADD', P .. 'disowning', hash) end
end

function APPLY.user_erased(user, hash, time)
  local is_unswept = call('SREM', P .. 'unswept', hash) == 1
  if not is_erased(hash, time) then enforce(hash, time) elseif not is_unswept then return end
  call('HSET', P .. 'erasing', user, hash .. '0')
  drop_feed(user)
  drop_standing(user)
end

-- The same by the hash alone, as the facts topic and the shards of other users get it.
function APPLY.erased(hash, time)
  if is_erased(hash, time) then return end
  enforce(hash, time)
  call('SADD', P .. 'unswept', hash)
  local user = user_with_facts(hash)
  if user then APPLY.user_erased(user, hash, time) end
end
