"""Settings from flags and the environment."""

import os
from argparse import ArgumentParser, Namespace
from dataclasses import fields

from streamrec.settings import Settings

DEFAULT_DATA_DIR = ".streamrec"


def add_settings(parser: ArgumentParser) -> None:
    """Add a flag for each setting. Its default is the environment's value, if there is one."""
    group = parser.add_argument_group("settings", "Each is also read from STREAMREC_<NAME>.")
    for setting in fields(Settings):
        default = DEFAULT_DATA_DIR if setting.name == "data_dir" else setting.default
        group.add_argument(
            f"--{setting.name.replace('_', '-')}",
            type=setting.metadata["parse"],
            default=os.environ.get(f"STREAMREC_{setting.name.upper()}") or default,
            metavar=setting.name.rpartition("_")[2].upper(),
            help=setting.metadata["help"] + ("" if default is None else f" (default: {default})"),
        )


def read_settings(options: Namespace) -> Settings:
    """The settings among the parsed options."""
    return Settings(
        **{setting.name: getattr(options, setting.name) for setting in fields(Settings)}
    )
