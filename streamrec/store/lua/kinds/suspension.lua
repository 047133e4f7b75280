-- Every shard hides the author's posts. Only their own, which gets their id, has their votes.
local function author_rule(hash)
  return 'a' .. hash:gsub('.', function(byte) return string.format('%02x', byte:byte()) end)
end

local function recount(user, is_suspended)
  any_uncounted = true
  if is_suspended then call('HDEL', P .. 'suspects', user) end
  call('HSET', P .. 'irregular', user, is_suspended and 1 or 0)
  call('HSET', P .. 'recounting', user, 0)
end

function APPLY.suspension(user, hash, rule)
  local name = author_rule(hash)
  local new, old = cjson.decode(rule), read_rule(name)
  if is_erased(hash, new[2]) or (old and not is_later(new[2], new[3], old[2], old[3])) then return end
  write_rule(name, rule)
  if user == '' then reshelve_all(AUTHORED .. hash) else recount(user, #new[1] > 0) end
end

table.insert(FORGET_BY_HASH, function(hash, time)
  local rule = read_rule(author_rule(hash))
  if rule and rule[2] <= time then
    write_rule(author_rule(hash), nil)
    reshelve_all(AUTHORED .. hash)
  end
end)

table.insert(FORGET, function(user, _, hash)
  if call('HEXISTS', P .. 'irregular', user) == 1 and not read_rule(author_rule(hash)) then recount(user, false) end
end)
