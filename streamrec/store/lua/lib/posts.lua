-- Posts as followers get them: ids between ENDs, and each one's tally, record and author's hash.
--include lib/prelude
local function joined(values, missing, separator, length)
  for i = 1, #values do values[i] = values[i] and (length and values[i]:sub(1, length) or values[i]) or missing end
  return table.concat(values, separator)
end

local function tallies_of(ids)
  return {table.concat(ids, END), joined(call_on(ids, 'HMGET', P .. 'tallies'), string.rep('\0', 48), '')}
end

local function posts_of(ids)
  local posts, keys = tallies_of(ids), {}
  for i, id in ipairs(ids) do keys[i] = P .. 'post:' .. id end
  posts[3] = '[' .. joined(call_on(keys, 'MGET'), 'null', ',') .. ']'
  posts[4] = joined(call_on(ids, 'HMGET', P .. 'authors'), string.rep('\0', 8), '', 8)
  return posts
end
