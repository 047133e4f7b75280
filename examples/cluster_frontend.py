"""Print a user's feed from a cluster, a page at a time: python cluster_frontend.py USER"""

import json
import os
import sys
from zlib import crc32

from redis import RedisCluster

url, user = os.environ["STREAMREC_REDIS_URL"], sys.argv[1]
with RedisCluster.from_url(url, require_full_coverage=False) as redis:
    shards = int(os.environ.get("STREAMREC_SHARDS") or redis.hget("streamrec:{0}:site", "shards"))
    key = f"streamrec:{{{crc32(user.encode()) % shards}}}:feed:{user}"
    cursor = ""
    while cursor is not None:
        page = json.loads(redis.fcall("streamrec_feed", 1, key, 25, cursor))
        for post in page["items"]:
            print(f"{post['title']} ({post['reason']})")
        cursor = page["cursor"]
