"""`streamrec experiment`."""

from argparse import ArgumentParser, Namespace
from textwrap import fill
from typing import TYPE_CHECKING

import msgspec

from streamrec.cli.options import add_actions
from streamrec.cli.terminal import utc_text
from streamrec.events.serving import arm_text
from streamrec.settings import Settings

if TYPE_CHECKING:
    from streamrec.evaluation.experiments.report import Report, Summary
    from streamrec.evaluation.experiments.statistics import Interval

_ACTIONS = {
    "start": "begin to serve some users by its arms",
    "report": "print its figures, and who is ahead",
    "widen": "take in a larger share of the users",
    "stop": "serve its users by the default strategy again",
    "delete": "stop it, and forget it",
    "list": "print the experiments",
}


def add_arguments(parser: ArgumentParser) -> None:
    actions = add_actions(parser, _ACTIONS)
    for name, action in actions.items():
        if name != "list":
            action.add_argument("name", help="the experiment's")
        if name in ("list", "report"):
            action.add_argument("--json", action="store_true", help="print JSON")
    start = actions["start"].add_argument
    start(
        "--arms", required=True, help="such as blend,hot or blend,site or blend,calm=blend:chance=0"
    )
    start("--share", type=float, default=1.0, help="of the users, from 0 to 1 (default: 1)")
    start("--interleave", action="store_true", help="mix two arms in each feed")
    actions["widen"].add_argument(
        "--share", type=float, required=True, help="of the users, up to 1"
    )
    actions["stop"].add_argument("--adopt", metavar="ARM", help="make this arm the default")


def run(options: Namespace, settings: Settings) -> int:
    from streamrec.evaluation.experiments.report import Summary, report
    from streamrec.pipeline import experiments
    from streamrec.store import Store

    action = options.action
    arms = experiments.read_arms(options.arms) if action == "start" else ()
    with Store.for_deciding(settings, creates=action == "start") as store:
        if action == "report":
            made = report(store, experiments.find(store, options.name))
            print(msgspec.json.encode(made).decode() if options.json else report_text(made))
        elif action == "list":
            found = list(map(Summary.of, experiments.read_experiments(store)))
            lines = "\n".join(map(_summary_text, found)) or "There is no experiment."
            print(msgspec.json.encode(found).decode() if options.json else lines)
        elif action == "delete":
            experiments.delete(store, options.name)
            print(f"{options.name} is deleted.")
        elif action == "stop":
            print(_summary_text(Summary.of(experiments.stop(store, options.name, options.adopt))))
            print(f"The default strategy is {arm_text(store.plan.default)}.")
        elif action == "widen":
            print(_summary_text(Summary.of(experiments.widen(store, options.name, options.share))))
        else:
            new = experiments.start(
                store, options.name, arms, options.share, interleaves=options.interleave
            )
            print(_summary_text(Summary.of(new)))
    return 0


def _summary_text(summary: Summary) -> str:
    arms = (" interleaved with " if summary.interleaved else " against ").join(
        a.name for a in summary.setup
    )
    end = "and running" if summary.stopped_at is None else f"to {utc_text(summary.stopped_at)}"
    share = f"{100 * summary.share:g}% of users"
    start = utc_text(summary.started_at) if summary.started_at else "the first event"
    return f"{summary.name}: {arms}, for {share}, from {start} {end}"


def _figure(interval: Interval | None) -> str:
    return f"{interval.value:.3f} ±{interval.margin:.3f}" if interval else "too few users"


def report_text(made: Report) -> str:
    """The tables and the verdict, for a terminal."""
    columns = [
        [arm.name, f"{arm.users:,}", *map(_figure, arm.per_user.values())] for arm in made.arms
    ]
    columns += [
        [f"{each.arm} less {each.against}", "", *map(_figure, each.differences.values())]
        for each in made.comparisons
        if each.arm == made.arms[0].name
    ]
    names = ["", "users", *(name.replace("_", " ") for name in made.arms[0].per_user)]
    widths = [max(map(len, column)) + 3 for column in (names, *columns)]
    rows = [
        "".join(map(str.ljust, row, widths, strict=False)).rstrip()
        for row in zip(names, *columns, strict=True)
    ]
    basis = (
        "Actions on posts within an hour of their being shown"
        if made.basis == "shown"
        else "All that the arms' users did, as `shown` events cover too few of them"
    )
    note = f"{basis}, for each user. Margins are 95%, however often you look."
    return "\n\n".join(
        [_summary_text(made), "\n".join(rows), fill(note, 100), fill(made.verdict, 100)]
    )
