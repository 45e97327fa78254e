"""Fuzz each parser, for exceptions that are no refusal and for time that outgrows the input.

Takes SECONDS of CPU for each parser, and then NAMEs. The parsers are in tests/fuzz/parsers.py.
"""

import gc
import logging
import random
import signal
import sys
import time
import traceback
import warnings
from contextlib import suppress

from hypothesis import HealthCheck, Phase, given, settings

from bench import harness
from tests.fuzz import mutations
from tests.fuzz.parsers import PARSERS, REFUSALS

SMALL, FACTOR = 10_000, 8  # Bytes, and how many times as large the second input is.
MOST_GROWTH = 3 * FACTOR
NOTICEABLE, LONGEST = 0.03, 3  # Seconds of CPU.


class Unfinished(BaseException):
    pass


def interrupt(*_):
    raise Unfinished


class Fuzzer:
    def __init__(self, parser):
        self.parser, self.inputs, self.findings = parser, 0, {}

    def attempt(self, data):
        """Parse it, and give the CPU time that this took."""
        self.inputs += 1
        started = time.thread_time()
        signal.setitimer(signal.ITIMER_PROF, LONGEST)
        try:
            with suppress(*REFUSALS):
                self.parser.read(data)
        except (Exception, Unfinished) as error:
            place = traceback.extract_tb(error.__traceback__)[-1 - isinstance(error, Unfinished)]
            found = f"{type(error).__name__} in {place.filename.rpartition('/')[2]}:{place.name}"
            self.findings[found] = min(self.findings.get(found, data), data, key=len)
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
        return time.thread_time() - started

    def damage(self, seconds):
        end = time.thread_time() + seconds

        @settings(phases=[Phase.generate], suppress_health_check=HealthCheck, deadline=None)
        @given(mutations.edited(self.parser.sample))
        def some(data):
            self.attempt(data)

        for data in mutations.retyped(self.parser.sample) if self.parser.is_json else ():
            self.attempt(data)
        while time.thread_time() < end:
            some()

    def repeat(self, seconds):
        """Repeat a run of the sample's tokens, with and without the rest after it."""
        end, tokens = time.thread_time() + seconds, mutations.TOKEN.findall(self.parser.sample)
        runs = [(at, n, rest) for at in range(len(tokens)) for n in range(1, 9) for rest in (0, 1)]
        random.shuffle(runs)
        while runs and time.thread_time() < end:
            at, length, rest = runs.pop()
            head, run = b"".join(tokens[:at]), b"".join(tokens[at : at + length])
            tail = b"".join(tokens[at + length :]) * rest
            few, many = (head + run * (n // len(run)) + tail for n in (SMALL, SMALL * FACTOR))
            small, large = self.attempt(few), self.attempt(many)
            most = max(NOTICEABLE, small * MOST_GROWTH)
            if large > most and (large := self.attempt(many)) > most:
                self.findings[f"{large / small:.0f} times as slow, {large:.2f} s"] = run


def main(seconds=10, *names):
    signal.signal(signal.SIGPROF, interrupt)
    gc.freeze()  # Or a collection of all that is imported would pass for a slow input.
    logging.disable()
    warnings.simplefilter("ignore")
    rows = []
    for name in names or PARSERS:
        fuzzer = Fuzzer(PARSERS[name])
        fuzzer.parser.read(fuzzer.parser.sample)
        fuzzer.damage(float(seconds) / 2)
        fuzzer.repeat(float(seconds) / 2)
        for what, data in fuzzer.findings.items():
            print(f"{name}: {what}: {data!r:.400}", flush=True)
        rows.append((name.replace("_", " "), f"{fuzzer.inputs:,}", len(fuzzer.findings)))
    harness.report("Fuzzing. Target: no finding", rows, ("parser", "inputs", "findings"))


if __name__ == "__main__":
    main(*sys.argv[1:])
