"""The baseline: a Faust agent on a Faust topic, with one Redis call for each vote.

With TEXTBOOK_CALL=script that keeps a ledger, hot sets and due marks, and else it is one HINCRBY.
"""

import os

import faust
from redis.asyncio import Redis

PREFIX, CALL = os.environ["STREAMREC_PREFIX"], os.environ["TEXTBOOK_CALL"]
APPLY = """
local P, user, id, value, time = ARGV[1], ARGV[2], ARGV[3], tonumber(ARGV[4]), tonumber(ARGV[5])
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
    f"{PREFIX}-{CALL}", broker=f"kafka://{os.environ['STREAMREC_KAFKA']}", web_enabled=False
)


@app.agent(app.topic(f"{PREFIX}.votes", key_type=bytes, value_type=Vote))
async def count_votes(votes):
    redis = Redis.from_url(os.environ["STREAMREC_REDIS_URL"], protocol=2)
    apply = redis.register_script(APPLY)
    async for vote in votes:
        if CALL == "script":
            await apply(args=[PREFIX, vote.user_id, vote.post_id, vote.value, vote.timestamp])
        else:
            await redis.hincrby("textbook:net", vote.post_id, vote.value)


if __name__ == "__main__":
    app.main()
