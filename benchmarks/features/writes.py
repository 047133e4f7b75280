"""The mean time of each kind of event, in a batch, until it has been applied."""

import json
import time
from itertools import count

from benchmarks.features.reads import largest_communities
from benchmarks.filters import FILTERS
from benchmarks.timing import time_command
from tests.servers import STREAMREC, eventually

_CHORES = ("erasing", "disowning", "reshelving", "recounting")


def batches(traffic):
    """Each kind's next batch. Rules go to the largest communities, and none to the same twice."""
    numbers, communities = count(200), iter(largest_communities(traffic))

    def posts(size):
        newest = traffic.random.integers(len(traffic.rows) // 2, size=size)
        return [traffic.post_id(len(traffic.rows) - 1 - row) for row in newest]

    def anyone():
        return {"user_id": f"user{traffic.users(1)[0]}"}

    def another():
        return {"user_id": f"user{next(numbers)}"}

    kinds = {
        "interaction": (1_000, lambda: anyone() | {"post_id": posts(1)[0], "kind": "click"}),
        "shown": (500, lambda: anyone() | {"post_ids": posts(25)}),
        "seen": (500, lambda: anyone() | {"post_ids": posts(25)}),
        "preferences": (500, lambda: anyone() | FILTERS),
        "taste_reset": (500, anyone),
        "post_deleted": (100, lambda: {"post_id": posts(1)[0]}),
        "suspension": (50, another),
        "user_erased": (50, another),
        "community": (1, lambda: {"community": next(communities), "nsfw": True}),
    }
    while True:
        yield {
            kind: [make() | {"type": kind, "timestamp": time.time()} for _ in range(size)]
            for kind, (size, make) in kinds.items()
        }


def measure(site):
    """Yield each kind, its interface and its milliseconds. Kafka comes last, as it stays."""
    stack, made = site.stack, batches(site.traffic)

    def timed(interface, send):
        for kind, events in next(made).items():
            started = time.perf_counter()
            send(events)
            yield f"Event, `{kind}`", interface, (time.perf_counter() - started) / len(events) * 1e3

    def by_kafka(events):
        stack.send(*events)
        chores = [f"{stack.prefix}:{name}" for name in _CHORES]
        eventually(lambda: not stack.lag() and not stack.redis.exists(*chores), 600)

    yield from timed("library", site.send)
    yield from timed("HTTP", lambda all_: site.http.post("/events", json=all_).raise_for_status())
    mixed = [json.dumps(event) for events in next(made).values() for event in events]
    (path := site.folder / "events.jsonl").write_text("\n".join(mixed))
    run = time_command(STREAMREC, "import", "--events", path, *site.options[:2])
    yield "Event, every kind", "command", run.seconds / len(mixed) * 1e3
    site.api.stop()
    stack.redis.unlink(f"{stack.prefix}:due")
    stack.start_workers(1, *site.options)
    eventually(lambda: stack.members() == 1, 120)
    stack.redis.zadd(f"{stack.prefix}:due", {"user0": 0})
    stack.settle(900)
    yield from timed("Kafka", by_kafka)
