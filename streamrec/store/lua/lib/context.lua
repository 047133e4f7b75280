-- What ranking needs of a user. A history is each ledger field and its entry, both followed by END.
-- A short ledger is read whole. A long one has `recent:<user>` for a while: a list whose first item
-- is a stamp and what mattered when it was made, and whose other items are the entries since.
--include lib/prelude
local SHORT_LEDGER = 160
local revivals = (call('HGET', META, 'revivals') or '0') .. ':'

local function as_history(fields)
  return #fields > 0 and table.concat(fields, END) .. END or ''
end

-- Nothing, if the caller must scan the ledger.
local function read_history(user)
  local ledger = P .. 'ledger:' .. user
  if call('HLEN', ledger) <= SHORT_LEDGER then return as_history(call('HGETALL', ledger)) end
  local recent = table.concat(call('LRANGE', P .. 'recent:' .. user, 0, -1))
  return recent:sub(1, #revivals) == revivals and recent:sub(#revivals + 1)
end

local function read_pages(user, most)
  return table.concat(call('ZRANGE', P .. 'shown:' .. user, -most, -1))
end

local function context(user)
  local seen = table.concat(call('ZRANGE', P .. 'seen:' .. user, 0, -1), END)
  return {read_history(user), call('GET', P .. 'prefs:' .. user), seen, call('HGET', P .. 'resets', user), read_pages(user, SHARED.pages_kept)}
end
