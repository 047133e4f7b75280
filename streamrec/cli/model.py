"""`streamrec model`."""

from argparse import ArgumentParser, Namespace

import msgspec

from streamrec.cli.options import add_actions
from streamrec.cli.terminal import utc_text
from streamrec.errors import InvalidArgument
from streamrec.settings import Settings

_ACTIONS = {
    "list": "print the versions that are kept, newest first",
    "pin": "rank by one of them, on every worker, until unpin",
    "unpin": "rank by the latest again",
}


def add_arguments(parser: ArgumentParser) -> None:
    actions = add_actions(parser, _ACTIONS)
    actions["list"].add_argument("--json", action="store_true", help="print JSON")
    actions["pin"].add_argument("version", type=int, help="one that `model list` prints")


def run(options: Namespace, settings: Settings) -> int:
    from streamrec.monitoring.models import read_models
    from streamrec.store import Store
    from streamrec.store.serving import set_pin

    with Store.for_deciding(settings) as store:
        models = read_models(store)
        if options.action == "pin" and options.version not in [m.version for m in models.versions]:
            raise InvalidArgument(
                f"version: {options.version} is not kept; see streamrec model list"
            )
        if options.action != "list":
            set_pin(store, options.version if options.action == "pin" else 0)
            models = read_models(store)
            print(f"Version {models.served} ranks the feeds{', until unpin' * models.is_pinned}.")
            return 0
    if options.json:
        print(msgspec.json.encode(models).decode())
        return 0
    for each in models.versions:
        gain = "untested" if each.gain is None else f"gain {each.gain:+.3f}"
        mark = ("pinned" if models.is_pinned else "served") * (each.version == models.served)
        print(f"{each.version:<12}{utc_text(each.fitted_at):24}{gain:14}{mark}".rstrip())
    if not models.versions:
        print("No model has been fitted yet.")
    if models.refusal:
        print(f"The refit of {utc_text(models.refusal.at)} was refused: {models.refusal.reason}.")
    return 0
