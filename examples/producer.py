"""Send two posts and a vote."""

import os
import time

from streamrec import Post, Producer, Vote

now = time.time()
with Producer(os.environ["STREAMREC_KAFKA"]) as producer:
    rejected = producer.send(
        [
            Post("p1", "My first rye loaf", now, community="baking", author="bo"),
            Post("p2", "Rye starter, day nine", now, community="baking"),
            Vote("ada", "p1", 1, now),
        ]
    )
print("rejected:", rejected)
