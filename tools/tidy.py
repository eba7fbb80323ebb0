"""Run clang-tidy on every C++ file of a build, skipping those that passed with the same inputs before.

usage: tidy.py BUILD-FOLDER ENVIRONMENT
"""

import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PASSED = Path(os.environ["CCACHE_DIR"]).parent / "tidy"


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def own_headers(build: Path) -> dict[str, list[Path]]:
    """For each object, the project's files that it was compiled from."""
    headers = {}
    for record in output_of("ninja", "-C", build, "-t", "deps").strip().split("\n\n"):
        first, *names = record.splitlines()
        paths = (build / name.strip() for name in names if "/include/" not in name)
        headers[first.split(":")[0]] = sorted(path.resolve() for path in paths if path.is_relative_to(ROOT))
    return headers


def check(source: Path, inputs: list[Path], build: Path, environment: Path) -> bool:
    key = hashlib.sha256(f"{environment.name} {Path(sys.prefix).name}".encode())
    configurations = [path for parent in source.parents if (path := parent / ".clang-tidy").exists()]
    for path in [*configurations, source, *inputs]:
        key.update(path.read_bytes())
    stamp = PASSED / key.hexdigest()
    if stamp.exists():
        return True
    # The build's g++ knows where its own headers are, and clang must be told.
    sysroot = output_of(environment / "bin/g++", "-print-sysroot").strip()
    places = [f"--gcc-toolchain={environment}", f"--sysroot={sysroot}", f"-isystem{environment}/include", "-Wno-error"]
    command = ["clang-tidy", "--quiet", "-p", str(build), *(f"--extra-arg={place}" for place in places), str(source)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode == 0:
        stamp.touch()
    else:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def main() -> None:
    build, environment = (Path(argument) for argument in sys.argv[1:])
    PASSED.mkdir(parents=True, exist_ok=True)
    headers = own_headers(build)
    entries = json.loads((build / "compile_commands.json").read_text())
    # A CUDA build adds only these to what the CPU build has. nvcc's own warnings, as errors, cover the .cu files.
    wanted = r"(_cuda|/simulation/.+)\.cpp$" if os.environ.get("CONVOY_TIDY_ONLY_CUDA") else r"\.cpp$"
    jobs = [
        (Path(entry["file"]), headers[os.path.relpath(build / entry["output"], build)])
        for entry in entries
        if re.search(wanted, entry["file"])
    ]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda job: check(job[0], job[1], build, environment), jobs))
    print(f"clang-tidy: {sum(results)} of {len(results)} files are clean")
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
