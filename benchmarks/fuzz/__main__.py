"""Damaged input. Anything but a clean result or streamrec's own error is a finding.

usage: python -m benchmarks.fuzz {messages,files,reads} [--minutes 10] [--seed 0] [--start 0]
"""

import argparse
import faulthandler
import importlib
import multiprocessing
import random
import reprlib
import resource
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

from tests.servers import RedisServer

MOST_BYTES, MOST_CPU_SECONDS, HANG_SECONDS = 2**30, 5, 120


class TooSlow(BaseException):
    """No handler for errors may take it."""


def too_slow(*_):
    raise TooSlow(f"over {MOST_CPU_SECONDS} s of CPU time")


def fuzz(options, folder, server, number):
    """In a process of its own, so that a crash is reported too."""
    target = importlib.import_module(f"{__package__}.{options.target}").Target(folder, server)
    for process in (0, server.child.pid):
        resource.prlimit(process, resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    signal.signal(signal.SIGPROF, too_slow)
    faulthandler.enable()
    outcomes, findings, slowest, shown = Counter(), Counter(), (0, 0), reprlib.Repr()
    shown.maxstring = shown.maxother = 600
    deadline = time.monotonic() + 60 * options.minutes
    while not outcomes or time.monotonic() < deadline:
        given = target.draw(random.Random(f"{options.seed} {number.value}"))
        faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
        started = time.process_time()
        try:
            signal.setitimer(signal.ITIMER_PROF, MOST_CPU_SECONDS)
            outcome = target.check(given)
            signal.setitimer(signal.ITIMER_PROF, 0)
        except (Exception, TooSlow) as error:
            signal.setitimer(signal.ITIMER_PROF, 0)
            frames = traceback.extract_tb(error.__traceback__)
            last = ([f for f in frames if "/streamrec/" in f.filename] or frames)[-1]
            outcome, place = "findings", f"{type(error).__name__} in {last.name}:{last.lineno}"
            findings[place] += 1
            if findings[place] <= 2:
                print(f"\nInput {number.value}: {place}: {ascii(error)[:600]}")
                print(shown.repr(given), flush=True)
        outcomes[outcome] += 1
        slowest = max(slowest, (time.process_time() - started, number.value))
        number.value += 1
    print(f"\n{outcomes.total():10,} inputs")
    for name, count in (*outcomes.most_common(), *findings.most_common()):
        print(f"{count:10,}   {name}")
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1_024 / 1e6
    print("The slowest took {:.2f} s of CPU time (input {}).".format(*slowest), target.summary())
    print(f"The peak was {peak_mb:.0f} MB. {len(findings)} kinds of finding.")
    sys.exit(3 if findings else 0)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("target", choices=("messages", "files", "reads"))
    parser.add_argument("--minutes", type=float, default=10, help="0 tries one input")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--start", type=int, default=0, help="the first input's number")
    options, forking = parser.parse_args(), multiprocessing.get_context("fork")
    with tempfile.TemporaryDirectory() as folder:
        server, number = RedisServer(Path(folder, "redis")), forking.RawValue("q", options.start)
        process = forking.Process(target=fuzz, args=(options, Path(folder), server, number))
        try:
            process.start()
            process.join()
        finally:
            process.kill()
            server.kill()
    if process.exitcode not in (0, 3):
        print(f"Input {number.value} ended the process, with status {process.exitcode}.")
    return int(process.exitcode != 0)


if __name__ == "__main__":
    sys.exit(main())
