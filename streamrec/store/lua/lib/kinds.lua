-- Each file in kinds/ holds one kind's effect, APPLY[type], which takes what store/effects.py gives.
-- If it stores something of a user's, it adds to FORGET a function that removes it up to a time, or
-- to FORGET_BY_HASH if that needs no id.
--include lib/ledger
local APPLY, FORGET, FORGET_BY_HASH = {}, {}, {}
local any_erased = call('EXISTS', P .. 'erased') == 1

local function is_erased(hash, time)
  return any_erased and time <= (tonumber(call('HGET', P .. 'erased', hash)) or -1)
end

--include kinds/*
