"""Running commands, and reading figures from them."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
WORK = HERE.parent / "build/bench"
ON_SOFTWARE_GPU = "CONVOY_SIMULATE_GPU" in os.environ
ON_GPU = ON_SOFTWARE_GPU or shutil.which("nvidia-smi") is not None
CORES = len(os.sched_getaffinity(0))
TABLE_HEADING = "| What | Unit | Convoy | Beside | Theirs | Times as fast |\n|---|---|--:|---|--:|--:|"


@dataclass(frozen=True)
class Result:
    what: str
    unit: str
    ours: float
    peer: str = ""
    theirs: float = 0

    def times_as_fast(self) -> float:
        return self.ours / self.theirs if self.unit.endswith("/s") else self.theirs / self.ours


@dataclass(frozen=True)
class Finished:
    lines: list[tuple[float, str]]  # each with the time at which it was printed
    launched: float  # by the clock that dates files
    seconds: float
    peak_gigabytes: float

    def find(self, pattern: str) -> tuple[float, re.Match[str]]:
        for seconds, line in self.lines:
            if found := re.search(pattern, line):
                return seconds, found
        sys.exit(f"no {pattern} in:\n{''.join(line for _, line in self.lines)}")

    def number(self, pattern: str) -> float:
        return float(self.find(pattern)[1][1].replace(",", ""))

    def seconds_until(self, pattern: str) -> float:
        return self.find(pattern)[0]


def run(*words: object, **variables: str) -> Finished:
    launched, start = time.time(), time.perf_counter()
    command, environment = [str(word) for word in words], os.environ | variables
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=environment)
    lines = [(time.perf_counter() - start, line) for line in process.stdout or ()]
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        sys.exit(f"{command} failed:\n{''.join(line for _, line in lines)}")
    return Finished(lines, launched, time.perf_counter() - start, usage.ru_maxrss / 1e6)


def python(script: str, *words: object) -> Finished:
    return run(sys.executable, HERE / script, *words)


def search_arguments(model_help: str) -> argparse.Namespace:
    """The command line that the peers' searches share."""
    parser = argparse.ArgumentParser()
    parser.add_argument("model", type=Path, help=model_help)
    parser.add_argument("input", type=Path)
    for option in ("--batch-size", "--beam", "--length"):
        parser.add_argument(option, type=int, required=True)
    return parser.parse_args()


def fresh(name: str) -> Path:
    """A path with nothing at it."""
    WORK.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(WORK / name, ignore_errors=True)
    (WORK / name).unlink(missing_ok=True)
    return WORK / name
