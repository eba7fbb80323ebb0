"""Check and time Convoy on this machine's GPU, in stages of under eight minutes that go on past a failure.

It ends with a table of the steps, the timings and a profile. Some steps need CONVOY_DATA.
"""

import argparse
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from cases import ODD
from workbench import HERE, ON_SOFTWARE_GPU, TABLE_HEADING, WORK

STAGE_TIMEOUT_SECONDS = 470


@dataclass(frozen=True)
class Step:
    name: str
    command: tuple[object, ...]
    skip_reason: str = ""
    is_timing: bool = False


def make_bench_steps(rows: list[str], *stages: str) -> list[Step]:
    options = [f"--only={stage}" for stage in stages] + (["--no-peers"] if ON_SOFTWARE_GPU else [])
    return [Step(row, (sys.executable, HERE / "run.py", row, *options), is_timing=True) for row in rows]


def make_stages(test_python: str) -> dict[str, list[Step]]:
    needs_hardware = "it needs a real GPU" if ON_SOFTWARE_GPU else ""
    no_sanitizer = needs_hardware or ("" if shutil.which("compute-sanitizer") else "compute-sanitizer is not on PATH")
    on_gpu = "--gtest_brief=1", "--gtest_filter=*OnTheGpu*"
    sanitizer = "compute-sanitizer", "--error-exitcode=1"
    return {
        "correctness": [
            Step("doctor", ("convoy", "doctor", "--device", "cuda", "--run", WORK)),
            Step("kernel tests", ("ops_test", *on_gpu), needs_hardware),
            Step("program tests", (test_python, "-m", "pytest", HERE.parent / "tests/program/test_gpu.py")),
        ],
        "headline": make_bench_steps(["base"], "train", "generate", "files"),
        "lstms": make_bench_steps(["spanish", "chollet", "ludwig", "pointer", "rnn"], "train"),
        "whole-runs": make_bench_steps(["multi30k", "overlap"]),
        "sanitizer": [Step("memcheck", (*sanitizer, "ops_test", *on_gpu), no_sanitizer)],
        "profile": [Step("profile", (sys.executable, HERE / "profiler.py", "base"), needs_hardware)],
        "recipes": make_bench_steps(["tiny", "small", "big"], "train", "generate"),
        "odd-inputs": make_bench_steps(list(ODD), "train", "generate"),
    }


def run_step(step: Step, log: Path, timeout_seconds: float) -> str:
    """Returns the outcome. The software GPU computes no values for a timing, whose figures then mean nothing."""
    if step.skip_reason or timeout_seconds <= 0:
        return f"skipped: {step.skip_reason or 'the stage is out of time'}"
    environment = os.environ | ({"CONVOY_SIMULATE_VALUES": "0"} if step.is_timing else {})
    with log.open("w") as output:
        command = [str(word) for word in step.command]
        try:
            process = subprocess.Popen(command, stdout=output, stderr=output, env=environment, start_new_session=True)
        except FileNotFoundError:
            return f"failed: {command[0]} is not on PATH"
    try:
        status = process.wait(timeout_seconds)
    except subprocess.TimeoutExpired:
        return f"timed out: see {log}"
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
    if status != 0:
        return f"failed: see {log}"
    skipped = re.search(r"is (skipped: .*)", log.read_text())
    return skipped[1] if skipped else "passed"


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev gpu-report", description=__doc__)
    parser.add_argument("stages", nargs="*", choices=make_stages(""), default=None, help="all by default")
    parser.add_argument("--test-python", default=sys.executable, help="a Python with the tests' packages")
    parser.add_argument("--logs", type=Path, default=WORK.parent / "gpu-report", help="a directory for each step's log")
    parser.add_argument("--timeout", type=float, default=STAGE_TIMEOUT_SECONDS, help="of each stage, in seconds")
    args = parser.parse_args()
    args.logs.mkdir(parents=True, exist_ok=True)

    stages = make_stages(args.test_python)
    outcomes, timings, profile = list[str](), list[str](), ""
    for stage in args.stages or stages:
        deadline = time.monotonic() + args.timeout
        for step in stages[stage]:
            log, start = args.logs / f"{step.name.replace(' ', '-')}.log", time.monotonic()
            log.write_text("")
            outcome = run_step(step, log, deadline - start)
            outcomes.append(f"| {stage} | {step.name} | {time.monotonic() - start:.0f} | {outcome} |")
            print(outcomes[-1], file=sys.stderr, flush=True)
            if step.is_timing:
                timings += re.findall(r"^\| (?!What).*", log.read_text(), re.MULTILINE)
            if stage == "profile" and outcome == "passed":
                profile = log.read_text()

    print("| Stage | Step | Seconds | Outcome |\n|---|---|--:|---|", *outcomes, sep="\n")
    if timings:
        print(
            "\nOn the software GPU these figures mean nothing.\n" if ON_SOFTWARE_GPU else "",
            TABLE_HEADING,
            *timings,
            sep="\n",
        )
    if profile:
        print(f"\n```\n{profile}```")
    sys.exit(any(re.search(r"\| (failed|timed out):", line) for line in outcomes))


if __name__ == "__main__":
    main()
