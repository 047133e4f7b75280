"""Timers for calls and for commands."""

import math
import os
import subprocess
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from tempfile import TemporaryFile
from typing import NamedTuple


class Spread(NamedTuple):
    p50_ms: float
    p99_ms: float

    @classmethod
    def of(cls, seconds):
        ordered = sorted(seconds)
        return cls(*(ordered[math.ceil(q * (len(ordered) - 1))] * 1_000 for q in (0.5, 0.99)))

    def __str__(self):
        return f"p50 {self.p50_ms:.2f} ms, p99 {self.p99_ms:.2f} ms"


class Run(NamedTuple):
    output: str
    seconds: float
    peak_mb: float
    """Of the largest process, which can be an embedded Redis."""

    def __str__(self):
        return f"{self.seconds:,.2f} s, {self.peak_mb:,.0f} MB"


def time_calls(call, arguments, pause=0.0):
    """The first twentieth of the calls is a warm-up."""
    times = []
    for argument in arguments:
        started = time.perf_counter()
        call(argument)
        times.append(time.perf_counter() - started)
        time.sleep(pause)
    return Spread.of(times[len(times) // 20 :])


def fresh_process():
    """An executor whose process shares no memory with this one."""
    return ProcessPoolExecutor(1, get_context("spawn"))


def time_command(*command, until=None):
    """Time a command to its end, or to its first line that holds `until`."""
    with fresh_process() as process:  # Linux counts a parent's peak memory in its child's
        return process.submit(_run, list(map(str, command)), until).result()


def _run(command, until):
    started = time.perf_counter()
    with (
        TemporaryFile("w+") as errors,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True) as child,
    ):
        lines = [(line, time.perf_counter()) for line in child.stdout]
        _, status, usage = os.wait4(child.pid, 0)
        errors.seek(0)
        assert status == 0, errors.read()
    ended = next(at for line, at in lines if until in line) if until else time.perf_counter()
    return Run("".join(line for line, _ in lines), ended - started, usage.ru_maxrss * 1_024 / 1e6)
