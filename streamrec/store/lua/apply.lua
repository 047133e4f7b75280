#!lua
-- Apply a batch atomically: ledger, counts, hot sets, due marks and the Kafka offsets reached.
-- ARGV[5] holds the votes' ledger entries. Returns 0, having written nothing, on an offset mismatch.
--include shared record prelude state
local MAX_SEEN, HIDDEN, TIES = 10000, P .. 'hidden:', SHARED.vote_ties

for _, offsets in ipairs(input.offsets) do
  if (tonumber(call('HGET', P .. 'offsets', offsets[1])) or -1) ~= offsets[2] then return 0 end
end

local any_erased = call('EXISTS', P .. 'erased') == 1
local due = {}

local function is_erased(hash, time)
  return any_erased and time <= (tonumber(call('HGET', P .. 'erased', hash)) or -1)
end

local function from_hex(text)
  return (text:gsub('..', function(pair) return string.char(tonumber(pair, 16)) end))
end

local function is_later(version, tie, old_version, old_tie)
  return version > old_version or (version == old_version and tie > old_tie)
end

local function apply_post(id, record, author, author_hash)
  local post, old = cjson.decode(record), read_post(id)
  if old then
    if not is_later(post[VERSION], post[TIE], old[VERSION], old[TIE]) then return end
    leave_hot(id, old)
    drop_author(id)
  else
    pending = pending - call('HLEN', P .. 'votes:' .. id)
  end
  call('SET', P .. 'post:' .. id, record)
  call('ZADD', P .. 'history', is_deleted(post) and post[VERSION] or post[CREATED], id)
  enter_hot(id, post)
  local hash = author ~= '' and from_hex(author_hash)
  if hash and is_erased(hash, post[CREATED]) then hash = false end
  if hash then
    call('HSET', P .. 'authors', id, hash .. author)
    call('HSET', HIDDEN .. author, id, '1')
    due[author] = true
  end
  note_post(id, record, hash)
end

-- Apply the votes from `first` to `last`, which are all on one post.
local function apply_run(id, first, last)
  local users, entries, ledger = input.voters, ARGV[5], P .. 'votes:' .. id
  local stored = call('HMGET', ledger, unpack(users, first, last))
  local writes, written, count, step, added, some_time = {}, {}, 0, 0, 0, 0
  for i = first, last do
    local user, entry = users[i], entries:sub(17 * i - 16, 17 * i)
    local time, value = struct.unpack('<db', entry, 9)
    local old, old_time, old_value = written[user] or stored[i - first + 1], -1, 0
    if old then old_time, old_value = struct.unpack('<db', old, 9) end
    if (not old or is_later(time, TIES[value], old_time, TIES[old_value]))
      and not (any_erased and is_erased(entry:sub(1, 8), time)) then
      writes[count + 1], writes[count + 2], written[user], count = user, entry, entry, count + 2
      step, added, some_time = step + value - old_value, added + (old and 0 or 1), time
      due[user] = true
      note_vote(id, entry)
    end
  end
  if count == 0 then return end
  call('HSET', ledger, unpack(writes))
  for user, entry in pairs(written) do
    if entry:byte(17) == 0 then relink(user, id) else call('HSET', HIDDEN .. user, id, '1') end
  end
  local post = read_post(id)
  if not post then
    -- A post is older than its votes, so once they leave the history window it cannot come.
    pending = pending + added
    call('ZADD', P .. 'history', 'NX', some_time > 0 and some_time or now, id)
  end
  add_to_net(id, post, step)
end

local function apply_votes(ids)
  local first = 1
  for last = 1, #ids do
    if ids[last + 1] ~= ids[last] then
      apply_run(ids[last], first, last)
      first = last + 1
    end
  end
end

local function apply_preferences(user, hash, record)
  local new, old = cjson.decode(record), call('GET', P .. 'prefs:' .. user)
  old = old and cjson.decode(old)
  if is_erased(from_hex(hash), new.timestamp) then return end
  if not old or is_later(new.timestamp, new.tie, old.timestamp, old.tie) then
    call('SET', P .. 'prefs:' .. user, record)
    due[user] = true
  end
end

local function apply_seen(user, hash, time, ids)
  if time <= now - live_seconds or is_erased(from_hex(hash), time) then return end
  local key = P .. 'seen:' .. user
  for _, id in ipairs(ids) do
    if call('ZADD', key, 'GT', time, id) == 1 then due[user] = true end
  end
  call('ZADD', P .. 'active', 'GT', time, user)
  call('ZREMRANGEBYSCORE', key, '-inf', now - live_seconds - 600)
  call('ZREMRANGEBYRANK', key, 0, -MAX_SEEN - 1)
end

-- The erasure is in force from here on. erase.lua takes the user's traces away in small steps.
local function begin_erasure(user, hash, time)
  hash = from_hex(hash)
  if is_erased(hash, time) then return end
  any_erased = true
  call('HSET', P .. 'erased', hash, time)
  call('HSET', P .. 'erasing', user, hash .. '0')
  call('UNLINK', P .. 'feed:' .. user)
end

for _, erasure in ipairs(input.erasures) do begin_erasure(unpack(erasure)) end
for _, post in ipairs(input.posts) do apply_post(unpack(post)) end
apply_votes(input.voted)
for _, preferences in ipairs(input.preferences) do apply_preferences(unpack(preferences)) end
for _, seen in ipairs(input.seen) do apply_seen(unpack(seen)) end

local marks, marked_at = {}, tostring(input.sent_at)
for user in pairs(due) do
  marks[#marks + 1], marks[#marks + 2] = marked_at, user
end
if #marks > 0 then
  call('ZADD', P .. input.marks, input.marks == 'due' and 'NX' or 'GT', unpack(marks))
end
for _, offsets in ipairs(input.offsets) do
  if offsets[3] >= 0 then call('HSET', P .. 'offsets', offsets[1], offsets[3]) end
end
if #changed.posted > 0 then
  call('HINCRBY', P .. 'meta', 'posts', #changed.posted)
  call('HSET', P .. 'meta', 'posts_at', ARGV[3])
end
call('HINCRBY', P .. 'meta', 'votes', #changed.voted)
if input.rejected > 0 then call('HINCRBY', P .. 'meta', 'rejected', input.rejected) end
commit()
return 1
