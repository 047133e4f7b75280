from argparse import ArgumentParser

import pytest

from streamrec.cli.files import add_file_arguments, read_events


def parse(*arguments):
    parser = ArgumentParser()
    add_file_arguments(parser)
    return parser.parse_args(list(map(str, arguments)))


@pytest.fixture
def read(tmp_path, capsys):
    """The events of a file with this content, and the lines on standard error."""

    def read(content, *options, topic="votes"):
        path = tmp_path / "f"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        events = list(read_events(parse(f"--{topic}", path, *options)))
        return events, capsys.readouterr().err.replace(str(path), "f").splitlines()

    return read
