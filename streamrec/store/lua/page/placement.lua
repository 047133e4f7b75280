-- For the read function on a cluster: whether this is the place to ask for a user's feed.

-- A cluster refuses a command on two keys, one of them missing, while their slot is moved key by key.
local function is_half_moved(P)
  return P:sub(-2) == '}:' and type(redis.pcall('EXISTS', P .. 'feed:', P .. 'prefs:')) == 'table'
end

local function crc32(text)
  local sum = -1
  for i = 1, #text do
    sum = bit.bxor(sum, text:byte(i))
    for _ = 1, 8 do sum = bit.bxor(bit.rshift(sum, 1), bit.band(-bit.band(sum, 1), 0xEDB88320)) end
  end
  return bit.bnot(sum) % 2 ^ 32
end

-- Another shard knows nothing of what the user has muted, so it gives an error in place of a page.
local function wrong_shard(P, user, shards)
  local asked = tonumber(P:match('{(%d+)}:$'))
  local right = asked and crc32(user) % shards
  return asked ~= right and string.format('ERR this user is in shard %d of %d', right, shards)
end
