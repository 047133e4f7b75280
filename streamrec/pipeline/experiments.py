"""Starting, widening and ending experiments. Every process follows the store, with no restart."""

import re
import secrets
from collections import Counter

import msgspec
from msgspec.structs import replace

from streamrec.errors import InvalidArgument
from streamrec.events.serving import SITE, Arm, Experiment, Tuning
from streamrec.feed.arms import INTERLEAVED
from streamrec.feed.options import refuse_unknown
from streamrec.settings import STRATEGIES, check_choice, check_range
from streamrec.store import Store
from streamrec.store.serving import next_timestamp, read_records, set_default, write_records
from streamrec.store.shards.shard import Shard

_MOST_ARMS, _MOST_EXPERIMENTS, _MOST_TUNING = 10, 100, 10


def read_arms(text: str) -> tuple[Arm, ...]:
    """Each is `[NAME=]STRATEGY[:SETTING=VALUE...]`. One that has no name takes its strategy's.

    >>> [arm.name for arm in read_arms("blend, blend:fatigue=2, calm=blend:chance=0, site")]
    ['blend', 'blend-2', 'calm', 'site']
    """
    arms, uses = [], Counter[str]()
    for head, *settings in (each.strip().split(":") for each in text.split(",")):
        name, _, strategy = head.rpartition("=")
        check_choice("arms", strategy, (*STRATEGIES, SITE))
        uses[strategy] += not name
        name = name or strategy + f"-{uses[strategy]}" * (uses[strategy] > 1)
        _check_name("arms", name)
        if name == INTERLEAVED or (name == SITE) != (strategy == SITE):
            raise InvalidArgument(f"arms: a frontend would misread {strategy} by the name {name}")
        if settings and strategy != "blend":
            raise InvalidArgument(f"arms: {strategy} has no settings; only blend has")
        arms.append(Arm(name, strategy, _tuning(dict(s.partition("=")[::2] for s in settings))))
    if not 2 <= len({arm.name for arm in arms}) == len(arms) <= _MOST_ARMS:
        raise InvalidArgument(
            f"arms: give 2 to {_MOST_ARMS} with different names, such as blend,hot"
        )
    return tuple(arms)


def _tuning(settings: dict[str, str]) -> Tuning:
    refuse_unknown(settings, Tuning.__struct_fields__, "setting of an arm")
    try:
        tuning = msgspec.convert(settings, Tuning, strict=False)
    except msgspec.ValidationError:
        raise InvalidArgument("arms: a setting takes a number, as in blend:fatigue=0.5") from None
    for name in settings:
        check_range(name, getattr(tuning, name), 0, _MOST_TUNING)
    return tuning


def _check_name(what: str, name: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", name):
        raise InvalidArgument(
            f"{what}: {name[:80]!r} must be up to 64 letters and digits, and inside '_.-'"
        )


def _check_share(share: float, least: float) -> None:
    if not least < share <= 1:
        raise InvalidArgument(f"share: {share:g} must be over {least:g} and at most 1; 0.05 is 5%")


def read_experiments(store: Store) -> list[Experiment]:
    """Newest first."""
    records = read_records(store).values()
    found = [each for each in records if isinstance(each, Experiment) and not each.is_deleted]
    return sorted(found, key=lambda each: (each.shares[0][0], each.timestamp), reverse=True)


def find(store: Store, name: str) -> Experiment:
    """The experiment of this name."""
    known = {each.name: each for each in read_experiments(store)}
    refuse_unknown({name: None}, tuple(known), "experiment")
    return known[name]


def start(
    store: Store, name: str, arms: tuple[Arm, ...], share: float, *, interleaves: bool
) -> Experiment:
    """One runs at a time, so that no user is in two."""
    _check_name("name", name)
    _check_share(share, 0)
    if interleaves and (len(arms) != 2 or SITE in (arm.strategy for arm in arms)):
        raise InvalidArgument(
            "interleave: it takes two arms, and cannot mix in the site's own list"
        )
    for other in (others := read_experiments(store)):
        if other.stopped_at is None:
            raise InvalidArgument(
                f"{other.name} is running: streamrec experiment stop {other.name}"
            )
        if other.name == name:
            raise InvalidArgument(f"name: {name} is taken: streamrec experiment delete {name}")
    if len(others) >= _MOST_EXPERIMENTS:
        raise InvalidArgument(f"there are {len(others)} experiments: delete one first")
    is_blank = all(standing.is_blank for standing in store.shards.each(Shard.look).values())
    shares = ((0.0 if is_blank else store.clock.of_site(), share),)  # its clock is not known yet
    timestamp = next_timestamp(read_records(store).get(name))
    new = Experiment(name, timestamp, secrets.token_hex(4), arms, shares, interleaves)
    write_records(store, [new])
    return new


def widen(store: Store, name: str, share: float) -> Experiment:
    """Take in more users. Those who are in keep their arms."""
    old = find(store, name)
    if old.stopped_at is not None:
        raise InvalidArgument(f"{name} has stopped")
    _check_share(share, old.shares[-1][1])
    return _change(store, replace(old, shares=(*old.shares, (store.clock.of_site(), share))))


def stop(store: Store, name: str, adopted: str | None = None) -> Experiment:
    """Serve its users by the default again, which may become one of its arms."""
    old = find(store, name)
    if adopted is not None:
        arms = {arm.name: arm for arm in old.arms if arm.strategy != SITE}
        check_choice("adopt", adopted, tuple(arms))
        set_default(store, arms[adopted])
    if old.stopped_at is not None:
        return old
    return _change(store, replace(old, stopped_at=store.clock.of_site()))


def delete(store: Store, name: str) -> None:
    """Stop it, and forget the pages that it showed."""
    _change(store, replace(stop(store, name), is_deleted=True))


def _change(store: Store, changed: Experiment) -> Experiment:
    write_records(store, [changed := replace(changed, timestamp=next_timestamp(changed))])
    return changed
