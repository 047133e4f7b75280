"""`streamrec status`."""

from argparse import ArgumentParser, Namespace

import msgspec

from streamrec.settings import Settings


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(options: Namespace, settings: Settings) -> int:
    """The exit status is 1 if there is a problem."""
    from streamrec.monitoring.status import Status, read_status
    from streamrec.store import Store
    from streamrec.store.base import NoStore

    try:
        with Store(settings, reads_only=True, any_format=True) as store:
            status = read_status(store, needs_worker=store.is_fed_by_kafka())
    except NoStore as error:
        status = Status(problems=[str(error)])
    if options.json:
        print(msgspec.json.encode(status).decode())
        return int(bool(status.problems))
    print(f"{'health':22}{'; '.join(status.problems) or 'ok'}")
    for name, value in msgspec.structs.asdict(status).items():
        if isinstance(value, int):
            print(f"{name.replace('_', ' '):22}{value:,}")
    print(f"{'strategy':22}{status.strategy}")
    if status.beaten_by:
        print(f"{'evaluation':22}{status.strategy} ranks worse than {', '.join(status.beaten_by)}")
    if status.experiment:
        print(f"{'experiment':22}{status.experiment}")
    print(f"{'model':22}{status.models.served}{', pinned' * status.models.is_pinned}")
    if status.models.refusal:
        print(f"{'last refit refused':22}{status.models.refusal.reason}")
    for model, age in status.model_age_seconds.items():
        print(f"{model + ' age':22}{age:,.0f} s")
    for name, kind in status.ignored_fields.items():
        print(f"{'ignored field':22}{name!r} of {kind}")
    for ring in status.suspected_rings:
        names = ", ".join(map(repr, ring.user_ids[:50])) + "; --json has more" * (ring.size > 50)
        print(f"{'suspected ring':22}{ring.name}, {ring.size:,} accounts: {names}")
    print(f"{'workers':22}{len(status.workers)}")
    for worker in status.workers:
        p50, p99 = worker.vote_to_feed_p50_seconds, worker.vote_to_feed_p99_seconds
        delays = "no feed yet" if p50 is None else f"vote to feed p50 {p50:.3f} s, p99 {p99:.3f} s"
        loading = "" if worker.loading is None else f"loading, {worker.loading:.0%} done; "
        print(f"  {worker.name}: {loading}{delays}")
    if shards := [shard for shard in status.shards if shard.slot is not None]:
        print(f"{'shards':22}{len(shards)}")
    for shard in shards:
        print(f"  {shard.number}: slot {shard.slot} on {shard.primary or 'no working primary'}")
    for move in status.moves:
        print(
            f"To even the load, move slot {move.slot} (shard {move.shard}) from {move.source} "
            f"to {move.target} ({move.target_id})."
        )
    return int(bool(status.problems))
