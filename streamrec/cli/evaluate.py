"""`streamrec evaluate`."""

import json
import logging
import re
import signal
import sys
import time
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from textwrap import fill
from typing import Any

from streamrec.cli.files import add_file_arguments, named_paths, read_events, warn
from streamrec.errors import InvalidArgument, StreamrecError
from streamrec.evaluation.fit import MOST, Census, Fault, judge
from streamrec.events.kinds import DAY_SECONDS, Event
from streamrec.settings import Settings, Windows, check_range

_UNITS = {"s": 1, "m": 60, "h": 3_600, "d": DAY_SECONDS}
_MOST_FOR_PAPER = 0.9  # it is often run on a dump of which only some posts could be fetched

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    add_file_arguments(parser)
    parser.epilog = "With no files, it reads the live store."
    parser.add_argument("--protocol", choices=("replay", "paper"), default="replay")
    parser.add_argument("--seed", type=int, default=0, help="of the paper's protocol's draws")
    parser.add_argument("--json", action="store_true", help="print JSON, a line for each result")
    parser.add_argument("--report", type=Path, metavar="F", help="write an HTML page with plots")
    parser.add_argument(
        "--publish", action="store_true", help="write the result to Redis and Kafka"
    )
    parser.add_argument(
        "--every",
        type=_seconds,
        metavar="1h",
        help="repeat at this interval, and publish each result",
    )


def run(options: Namespace, settings: Settings) -> int:
    if options.report and not options.report.parent.is_dir():
        raise InvalidArgument(f"--report: there is no folder {options.report.parent}")
    check_range("seed", options.seed, 0, 2**63)
    if not options.every:
        _evaluate_once(options, settings)
        return 0
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    while True:
        next_at = time.monotonic() + options.every
        try:
            _evaluate_once(options, settings)
        except StreamrecError as error:
            logger.warning("no result this time: %s", error)
        time.sleep(max(next_at - time.monotonic(), 0))


def _seconds(text: str) -> float:
    if not (match := re.fullmatch(r"([0-9]*\.?[0-9]+)([smhd])", text)) or not float(match[1]):
        raise ArgumentTypeError(f"{text!r} is not a duration such as 30m, 1h or 1d")
    return float(match[1]) * _UNITS[match[2]]


def _evaluate_once(options: Namespace, settings: Settings) -> None:
    from streamrec.evaluation.replay.stored import stored_events
    from streamrec.store import Store

    if named_paths(options):
        result, text = _measure(options, read_events(options), settings.windows(), settings)
    else:
        with Store(settings, reads_only=True) as store:
            events, windows = list(stored_events(store)), settings.windows(store.windows)
        result, text = _measure(options, events, windows, settings)
    result["evaluated_at"] = round(time.time(), 3)
    verdict = fill(f"Verdict: {result['verdict']}", 100, break_on_hyphens=False)
    text = f"{text}\n\n{verdict}"
    print(json.dumps(result) if options.json else text, flush=True)
    if options.report:
        from streamrec.evaluation.report.page import render_report

        options.report.write_text(render_report(result), encoding="utf-8")
    if options.publish or options.every:
        _publish(result, settings)


def _publish(result: dict[str, Any], settings: Settings) -> None:
    from streamrec.store import Store
    from streamrec.store.notices.evaluations import add_evaluation
    from streamrec.streaming.producer import Producer

    with Store(settings, reads_only=True) as store:  # the windows were for the replay alone
        add_evaluation(store, result)
        served = store.plan.default.strategy
    if rivals := result.get("beaten_by", {}).get(served):
        logger.warning("the served strategy, %s, ranks worse than %s", served, ", ".join(rivals))
    if settings.kafka:
        with Producer(**asdict(settings)) as producer:
            producer.write_records(
                [(settings.topic("evaluations"), None, json.dumps(result).encode())]
            )


def _measure(
    options: Namespace, events: Iterable[Event], windows: Windows, settings: Settings
) -> tuple[dict[str, Any], str]:
    """Files that do not fit together get no score. The live store gets one with warnings."""
    given, census, warnings = dict(named_paths(options)), Census(), list[str]()

    def check(faults: list[Fault], most: float) -> None:
        for warning in judge(faults, most):
            warn(f"Warning: {warning}.")
            warnings.append(warning)

    if options.protocol == "paper":
        from streamrec.evaluation.paper.protocol import evaluate_paper, paper_text

        def checked() -> Iterator[Event]:
            yield from census.watch(events) if given.keys() & {"posts", "events"} else events
            check(census.id_faults(), _MOST_FOR_PAPER)

        result = evaluate_paper(checked(), seed=options.seed)
        return result | {"warnings": warnings}, paper_text(result)
    from streamrec.evaluation.replay.protocol import Setup, evaluate_replay
    from streamrec.evaluation.replay.reach import reach_faults
    from streamrec.evaluation.replay.scores import replay_text
    from streamrec.evaluation.replay.timeline import Timeline

    timeline = Timeline.of(census.watch(events))
    faults = census.replay_faults(timeline.posts) if given else census.time_faults()
    check(faults + reach_faults(timeline, windows), MOST if given else 1)
    result = evaluate_replay(
        timeline,
        Setup(windows=windows, clusters=settings.clusters, title_model=settings.title_model),
    )
    return result | {"warnings": warnings}, replay_text(result)
