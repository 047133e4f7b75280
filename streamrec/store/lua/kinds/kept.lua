-- A record of the facts topic. Of a subject's records, `facts` has the one that counts: its version,
-- its key and its user. Any other is spent, and gets a tombstone.
local FACT = '<dds'

local function spend(key)
  call('ZADD', P .. 'spent', call('HINCRBY', META, 'spendings', 1), key)
end

function APPLY.kept(user, hash, kind, key, version, tie)
  if is_erased(hash, version) then return spend(key) end
  local old = call('HGET', P .. 'facts', hash .. kind)
  if old then
    local old_version, old_tie, old_key = struct.unpack(FACT, old)
    if old_key == key then return end
    local is_alike = version == old_version and tie == old_tie
    if not (is_later(version, tie, old_version, old_tie) or (is_alike and key > old_key)) then return spend(key) end
    spend(old_key)
  end
  call('HSET', P .. 'facts', hash .. kind, struct.pack(FACT, version, tie, key) .. user)
end

local function user_with_facts(hash)
  for _, kind in ipairs(SHARED.lasting) do
    local fact = call('HGET', P .. 'facts', hash .. kind)
    if fact then return fact:sub((select(4, struct.unpack(FACT, fact)))) end
  end
end

table.insert(FORGET, function(_, time, hash)
  for _, kind in ipairs(SHARED.lasting) do
    local fact = call('HGET', P .. 'facts', hash .. kind)
    if fact and struct.unpack(FACT, fact) <= time then
      spend((select(3, struct.unpack(FACT, fact))))
      call('HDEL', P .. 'facts', hash .. kind)
    end
  end
end)
