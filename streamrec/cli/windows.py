"""`streamrec windows`."""

from argparse import ArgumentParser, Namespace

from streamrec.settings import Settings


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "Give the new windows as --live-days and --history-days."
    parser.add_argument(
        "--delete", action="store_true", help="go ahead although a shorter window loses data"
    )


def run(options: Namespace, settings: Settings) -> int:
    """The exit status is 1 if a window is to be shortened and --delete is missing."""
    from streamrec.store import Store, windows

    only_prints = not (settings.live_days or settings.history_days)
    with Store(settings, reads_only=True, any_format=only_prints) as store:
        wanted = settings.windows(store.windows)
        if windows.is_shorter(store, wanted):
            print(f"Shortening {windows.describe_loss(store, wanted)}.")
            if not options.delete:
                print("Nothing was changed. Add --delete to go ahead.")
                return 1
        windows.change(store, wanted)
        print(f"The store has {windows.describe(store.windows)}.")
    return 0
