"""The read function's key and arguments, on a site with every kind of event."""

from itertools import islice

import msgspec
import redis

from benchmarks.fuzz.damage import as_json, damaged_bytes, damaged_value, odd_value
from benchmarks.fuzz.messages import NAMES
from tests.feed.visibility import random_options
from tests.model import Model, every_kind
from tests.sites import Site

NOW, USERS, POSTS = 1_700_000_000, 100, 4_000
MOST_REDIS_SECONDS = 0.25
OPTION_NAMES = [*NAMES, "subscribed", "exclude", "include_seen", "preferences"]


class Target:
    def __init__(self, _, server):
        events = list(islice(every_kind(0, NOW, USERS, POSTS), 60_000))
        site, model = Site(server.url, NOW), Model(NOW, events)
        site.send(*events)
        site.recommender.maintain()
        site.close()
        sets = model.hot_sets({})
        self._visible = {id_ for key in sets if key.startswith("hot:") for id_ in sets[key]}
        self._redis, self._slowest, self._cursors = server.raw, 0, [b""]
        for limit in (1, 25, 25, 500, 440):
            page = self._page([b"streamrec:feed:user-1-", limit, self._cursors[-1], NOW])
            self._cursors.append((page["cursor"] or "").encode())
        self._cursors += [cursor + b".0000000000a0c7407031" for cursor in self._cursors[:3]]

    def draw(self, draw):
        user = draw.choice([f"user-{draw.randrange(USERS)}-", "", "unknown"])
        options = random_options(draw, [f"p{number}" for number in range(30)])
        if "community" in options:
            options["community"] = f"c{draw.randrange(50)}"
        if "preferences" in options and draw.random() < 0.5:
            names = [f"c{number}" for number in range(draw.randrange(1, 50))]
            options["preferences"][draw.choice(["muted", "subscribed"]) + "_communities"] = names
        while draw.random() < 0.5:
            options = damaged_value(draw, options, OPTION_NAMES)
        cursor = draw.choice(self._cursors) if draw.random() < 0.3 else b""
        limit = draw.choice([1, 5, 25, 25, 100]) if draw.random() < 0.99 else 1_000
        given = [f"streamrec:feed:{user}".encode(), b"%d" % limit, cursor, b"%d" % NOW]
        given.append(as_json(draw, options))
        while draw.random() < 0.4:
            at, chance = draw.randrange(len(given)), draw.random()
            if chance < 0.4:
                given[at] = damaged_bytes(draw, given[at])
            elif chance < 0.7:
                given[at] = str(odd_value(draw)).encode(errors="surrogatepass")
            elif chance < 0.9:  # a mark's score and id, of any bits
                score = draw.choice([draw.randbytes(8), b"\xff" * 8, bytes(6) + b"\xf0\x7f"])
                mark = (score + draw.choice([b"", b"p1", draw.randbytes(3)])).hex().encode()
                given[2:3] = [cursor.partition(b".")[0] + b"." + mark]
            else:
                given = draw.choice([given[: at + 1], [*given, b""]])
        return given

    def check(self, given):
        try:
            page = self._page(given)
        except redis.ResponseError as error:
            if "user_function" in str(error) or "script" in str(error)[-60:]:
                raise
            return "refused"
        ids = [item["post_id"] for item in page["items"]]
        assert len(ids) == len(set(ids)), "a post comes twice"
        assert len(ids) <= 1_000
        assert self._visible.issuperset(ids), "no one may see one of the posts"
        if page["cursor"] is not None:
            following = self._page([*given[:2], page["cursor"], *given[3:]])
            assert not {item["post_id"] for item in following["items"]} & {*ids}, "a post repeats"
        return "a page" if ids else "an empty page"

    def _page(self, given):
        """Redis's CPU time counts, as the clock's depends on what else the machine does."""
        calls = self._redis.pipeline(False).info("cpu").fcall("streamrec_feed", 1, *given)
        before, reply, after = calls.info("cpu").execute(raise_on_error=False)
        seconds = sum(after[part] - before[part] for part in ("used_cpu_user", "used_cpu_sys"))
        self._slowest = max(self._slowest, seconds)
        assert seconds < MOST_REDIS_SECONDS, f"it held Redis for {seconds:.2f} s"
        if isinstance(reply, Exception):
            raise reply
        return msgspec.json.decode(reply)

    def summary(self):
        return f"The longest call took Redis {self._slowest * 1_000:.0f} ms."
