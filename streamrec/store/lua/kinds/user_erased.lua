-- The erasure is in force from here on. erase.lua takes the user's traces away in small steps.
function APPLY.user_erased(user, hash, time)
  if is_erased(hash, time) then return end
  any_erased = true
  call('HSET', P .. 'erased', hash, time)
  call('HSET', P .. 'erasing', user, hash .. '0')
  drop_feed(user)
end
