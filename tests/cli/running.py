"""Runs a command in process, and keeps what it prints."""

import contextlib
import io
import json
from types import SimpleNamespace

from referee.cli import main
from referee.errors import only_first_error


def command(*words):
    streams = [io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2)]
    with contextlib.redirect_stdout(streams[0]), contextlib.redirect_stderr(streams[1]), only_first_error():
        arguments = main.parse(list(map(str, words)))
        assert not arguments.run(arguments)
    stdout, stderr = (stream.buffer.getvalue().decode() for stream in streams)
    return SimpleNamespace(stdout=stdout, stderr=stderr)


def json_lines(*words):
    return [json.loads(line) for line in command(*words).stdout.splitlines()]
