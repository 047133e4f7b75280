#!lua flags=allow-oom
-- The time for a process on a replay's store: the earliest among the clocks that are in use. Redis's
-- own is one of them once a process without a clock of its own, and so without a token, has come.
--include lib/prelude
local LAPSE_SECONDS = 600
local real, time = server_micros() / 1e6, now
local reached, is_shared = unpack(call('HMGET', META, 'reached', 'shared'))
local furthest = reached and math.max(real + SHARED.clock_slack_seconds, reached) or math.huge

if input.token == '' and not is_shared then is_shared = call('HSET', META, 'shared', 1) end
if is_shared then time = math.min(time, real + SHARED.clock_slack_seconds) end
local is_trusted = now <= furthest or call('HEXISTS', P .. 'clocks', input.token) == 1
if not is_trusted then
  time = math.min(time, furthest) -- a newcomer that is ahead of everyone
elseif input.token ~= '' then
  call('HSET', P .. 'clocks', input.token, struct.pack('<dd', now, real))
end
local clocks = call('HGETALL', P .. 'clocks')
for i = 1, #clocks, 2 do
  local reading, at = struct.unpack('<dd', clocks[i + 1])
  if at < real - LAPSE_SECONDS then
    call('HDEL', P .. 'clocks', clocks[i])
  else
    time = math.min(time, reading + real - at + SHARED.clock_slack_seconds)
  end
end
if is_trusted then call('HSET', META, 'reached', math.max(time, reached or 0)) end
return string.format('%.17g', time)
