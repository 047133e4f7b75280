"""The baseline: a Faust agent on a Faust topic, with one Redis call for each vote.

The call does a worker's Redis work for a vote, apart from its offsets and the log of changes.
"""

import os

import faust
from redis.asyncio import Redis

PREFIX = os.environ["STREAMREC_PREFIX"]
APPLY = """
local P, user, id, value, time = ARGV[1], ARGV[2], ARGV[3], tonumber(ARGV[4]), tonumber(ARGV[5])
redis.call('INCR', 'textbook:count')
local old, step = redis.call('HGET', 'textbook:votes:' .. id, user), value
if old then
  local old_time, old_value = struct.unpack('<db', old)
  if old_time >= time then return end
  step = value - old_value
end
redis.call('HSET', 'textbook:votes:' .. id, user, struct.pack('<db', time, value))
redis.call('HSET', 'textbook:hidden:' .. user, id, 1)
redis.call('ZADD', 'textbook:due', 'NX', time, user)
local net = redis.call('HINCRBY', 'textbook:net', id, step)
local post = cjson.decode(redis.call('GET', P .. ':post:' .. id))
local order = math.log10(math.max(math.abs(net), 1))
local hot = (net < 0 and -order or order) + (post[3] - 1134028003) / 45000
redis.call('ZADD', 'textbook:hot', hot, id)
redis.call('ZADD', 'textbook:hot:' .. post[4], hot, id)
"""


class Vote(faust.Record):
    user_id: str
    post_id: str
    value: int
    timestamp: float


app = faust.App(
    f"{PREFIX}-textbook", broker=f"kafka://{os.environ['STREAMREC_KAFKA']}", web_enabled=False
)


@app.agent(app.topic(f"{PREFIX}.votes", key_type=bytes, value_type=Vote))
async def count_votes(votes):
    apply = Redis.from_url(os.environ["STREAMREC_REDIS_URL"], protocol=2).register_script(APPLY)
    async for vote in votes:
        await apply(args=[PREFIX, vote.user_id, vote.post_id, vote.value, vote.timestamp])


if __name__ == "__main__":
    app.main()
