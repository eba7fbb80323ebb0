"""Print the GPU time of each kernel in a model's update and in a step of its search."""

import argparse
import shutil
import sys
import sysconfig
from pathlib import Path

from cases import CASES
from model_rows import Subject, sample, search_options
from workbench import HERE, Finished, fresh, run

ROW_COUNT = 16


def build_profiler() -> Path:
    """PyTorch's wheel brings CUPTI's headers and library, which also need the CUDA toolkit's headers."""
    cuda, library = Path(sysconfig.get_path("purelib")) / "nvidia/cu13", fresh("kernel_times.so")
    toolkit = Path(shutil.which("nvcc") or sys.exit("nvcc is not on PATH")).resolve().parent.parent
    includes = (f"-isystem{path}" for path in (cuda / "include", *toolkit.glob("targets/*/include")))
    cupti = *includes, f"-Wl,-rpath,{cuda}/lib", cuda / "lib/libcupti.so.13"
    run("g++", "-std=c++20", "-O2", "-shared", "-fPIC", HERE / "kernel_times.cpp", *cupti, "-o", library)
    return library


def print_profile(title: str, log: Finished) -> None:
    heading = log.find(r"\d+ steps of .*\n")[1].string
    lines = [line for _, line in log.lines]
    print(f"{title}: {''.join(lines[lines.index(heading) :][: ROW_COUNT + 2])}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("row", choices=CASES)
    case, injection = CASES[parser.parse_args().row], {"CUDA_INJECTION64_PATH": str(build_profiler())}
    subject = Subject(case)

    size = max(size for size in case.batches if size <= 16_384)
    batch = f"--batch-{case.batch_unit}", size
    log = subject.train(fresh("run"), 60, 60, *batch, **injection, KERNEL_MARK="adam_step", KERNEL_STEPS="20")
    print_profile(f"train {subject.name}, {size:,} {case.batch_unit}", log)

    search = case.searches[0]
    sources = sample(subject, "train.src", search.at_a_time)
    marks = {"KERNEL_MARK": "AppendTokens", "KERNEL_STEPS": str(search.length - 2)}
    log = run("convoy", "generate", subject.model, "--input", sources, *search_options(search), **injection, **marks)
    print_profile(f"generate {subject.name}, {search.at_a_time} at a time", log)


if __name__ == "__main__":
    main()
