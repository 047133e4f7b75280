"""Settings from flags and the environment."""

import os
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import Field, fields
from typing import Any

from streamrec.cli.terminal import typed_text
from streamrec.errors import InvalidArgument
from streamrec.settings import KINDS, Settings

DEFAULT_DATA_DIR = ".streamrec"


def add_settings(parser: ArgumentParser) -> None:
    """Add a flag for each setting. Its default is the environment's value, if there is one."""
    group = parser.add_argument_group("settings", "Each is also read from STREAMREC_<NAME>.")
    for setting in fields(Settings):
        default = DEFAULT_DATA_DIR if setting.name == "data_dir" else setting.default
        group.add_argument(
            _flag(setting),
            default=os.environ.get(_variable(setting)) or default,
            metavar=setting.name.rpartition("_")[2].upper(),
            help=setting.metadata["help"] + ("" if default is None else f" (default: {default})"),
        )


def add_actions(parser: ArgumentParser, summaries: dict[str, str]) -> dict[str, ArgumentParser]:
    """A command's own commands. The settings may come before or after one."""
    actions, parsers = parser.add_subparsers(dest="action", metavar="ACTION", required=True), {}
    for name, summary in summaries.items():
        parsers[name] = actions.add_parser(
            name, help=summary, description=summary, allow_abbrev=False
        )
        for setting in fields(Settings):
            parsers[name].add_argument(_flag(setting), default=SUPPRESS, help=SUPPRESS)
    return parsers


def read_settings(options: Namespace) -> Settings:
    """The settings among the parsed options."""
    return Settings(
        **{each.name: _parsed(each, getattr(options, each.name)) for each in fields(Settings)}
    )


def _parsed(setting: Field[Any], value: Any) -> Any:
    """Done here because argparse would blame the flag for a variable, and quote a secret."""
    kind = setting.metadata["parse"]
    try:
        if isinstance(value, str) and kind in (str, int, float):
            return kind(typed_text(value))
    except ArgumentTypeError as error:
        fault = str(error)
    except ValueError:
        fault = f"{value!r} must be {KINDS[kind].description}"
    else:
        return value
    raise InvalidArgument(
        f"{setting.name}: {fault}; check {_flag(setting)} or {_variable(setting)}"
    )


def _flag(setting: Field[Any]) -> str:
    return f"--{setting.name.replace('_', '-')}"


def _variable(setting: Field[Any]) -> str:
    return f"STREAMREC_{setting.name.upper()}"
