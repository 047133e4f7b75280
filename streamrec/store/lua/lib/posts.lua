-- Posts as followers get them: ids between ENDs, and each one's tally, record and author's hash.
--include lib/prelude
local function joined(values, missing, separator, length)
  for i = 1, #values do values[i] = values[i] and (length and values[i]:sub(1, length) or values[i]) or missing end
  return table.concat(values, separator)
end

-- Records of one length: shorter ones go on with zeros.
local function padded(records, length)
  local zeros = string.rep('\0', length)
  local short = zeros:sub(VOTE_BYTES + 1)
  for i = 1, #records do
    local record = records[i]
    records[i] = not record and zeros or #record == VOTE_BYTES and record .. short or record:sub(1, length)
  end
  return table.concat(records)
end

local function tallies_of(ids)
  return {table.concat(ids, END), padded(call_on(ids, 'HMGET', P .. TOTALS), TALLY_BYTES)}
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
