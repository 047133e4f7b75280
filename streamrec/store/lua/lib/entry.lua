-- A ledger's entry is the time and the value of a user's latest action of one kind on one post. A byte
-- of flags may follow, and then the time of their first. Trends count an action from then, so that
-- doing it again is no news.
local ENTRY, EARNED, HAS_FIRST = '<db', 1, 2

-- The time and the value with which a tally counts an entry, and whether as an earned one.
local function as_counted(entry)
  local time, value = struct.unpack(ENTRY, entry)
  local flags = entry:byte(10) or 0
  return flags >= HAS_FIRST and struct.unpack('<d', entry, 11) or time, value, flags % 2 == EARNED
end

-- An undo is not a first, and nor is an action whose time is unknown. For a live window after an
-- erasure nothing is, as the true first may be from before it: such a time is given as `void_until`.
local function first_time(entry, void_until)
  local time, value = as_counted(entry)
  return (#entry > 10 or value ~= 0) and time > (void_until or 0) and time or math.huge
end

local function flagged(entry, is_earned, first)
  local time, value = struct.unpack(ENTRY, entry)
  local has_first = first < time or (value == 0 and first == time)
  local flags = (is_earned and EARNED or 0) + (has_first and HAS_FIRST or 0)
  return entry:sub(1, 9) .. (flags > 0 and string.char(flags) or '') .. (has_first and struct.pack('<d', first) or '')
end
