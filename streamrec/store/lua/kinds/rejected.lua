-- `rejections` has a count for each cause, and each cause a ring of examples that expire.
local function example_key(cause, place)
  return P .. 'rejected:' .. cause .. ':' .. place % SHARED.examples_each
end

local function may_keep(sent_at, hashes)
  if not any_erased then return true end
  if sent_at <= (tonumber(call('HGET', META, 'erased_at')) or 0) then return false end
  for _, time in ipairs(call_on(hashes, 'HMGET', P .. 'erased')) do
    if time then return false end
  end
  return true
end

function APPLY.rejected(causes)
  for _, tally in ipairs(causes) do
    local cause, count, examples = unpack(tally)
    local total = call('HINCRBY', P .. 'rejections', cause, count)
    call('HINCRBY', META, 'rejected', count)
    for i, example in ipairs(examples) do
      local sent_at, seconds, record, hashes = unpack(example)
      if seconds > 0 and may_keep(sent_at, hashes) then
        call('SET', example_key(cause, total - #examples + i), record, 'EX', seconds)
      end
    end
  end
end

table.insert(FORGET_BY_HASH, function(_, time)
  local latest = tonumber(call('HGET', META, 'erased_at')) or 0
  call('HSET', META, 'erased_at', math.max(latest, math.min(time, now)))
  for _, cause in ipairs(call('HKEYS', P .. 'rejections')) do
    for place = 1, SHARED.examples_each do call('DEL', example_key(cause, place)) end
  end
end)
