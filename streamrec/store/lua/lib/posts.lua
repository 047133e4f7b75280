-- Posts as followers get them: ids between ENDs, and each one's tally, record and author's hash.
--include lib/prelude
local function joined(values, missing, separator, length)
  for i = 1, #values do values[i] = values[i] and (length and values[i]:sub(1, length) or values[i]) or missing end
  return table.concat(values, separator)
end

-- Tallies of one length, which is the short one unless a post has interactions. Each begins after
-- `skipped` bytes of its record.
local function padded(records, skipped)
  local length = VOTE_BYTES
  for i = 1, #records do
    records[i] = records[i] and skipped > 0 and records[i]:sub(skipped + 1) or records[i] or ''
    if #records[i] > length then length = #records[i] end
  end
  local zeros = string.rep('\0', length)
  for i = 1, #records do
    if #records[i] < length then records[i] = records[i] .. zeros:sub(#records[i] + 1) end
  end
  return table.concat(records)
end

local function tallies_of(ids)
  return {table.concat(ids, END), padded(call_on(ids, 'HMGET', P .. TOTALS), SHARDS > 1 and 8 * SHARDS or 0)}
end

local function posts_of(ids)
  local posts, keys = tallies_of(ids), {}
  for i, id in ipairs(ids) do keys[i] = P .. 'post:' .. id end
  posts[3] = '[' .. joined(call_on(keys, 'MGET'), 'null', ',') .. ']'
  posts[4] = joined(call_on(ids, 'HMGET', P .. 'authors'), string.rep('\0', 8), '', 8)
  return posts
end

-- About `most` posts of a set of changes, ending with the last of a commit. If that is not all, also
-- the position that they reach.
local function changed_from(command, set, position, far_end, most)
  local ids = call(command, P .. set, '(' .. position, far_end, 'LIMIT', 0, most)
  if #ids < most then return ids end
  local reached = string.format('%.0f', call('ZSCORE', P .. set, ids[most]))
  return call(command, P .. set, '(' .. position, reached), reached
end

local function changed_after(set, position, most)
  return changed_from('ZRANGEBYSCORE', set, position, '+inf', most)
end

local function changed_before(set, position, most)
  return changed_from('ZREVRANGEBYSCORE', set, position, '-inf', most)
end

local function rules_of(names)
  return {names, call_on(names, 'HMGET', RULES)}
end
