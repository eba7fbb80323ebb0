"""Runs the real program."""

import json
import os
import shutil
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from xml.sax.saxutils import escape

import pytest
import tomllib

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "tests/fixtures"

# Small enough that an update takes about a millisecond.
TINY_LSTM = ["--width", 24, "--batch-sentences", 32, "--lr", 0.01, "--eval-sentences", 20]
TINY_TRANSFORMER = [
    *("--width", 32, "--heads", 1, "--encoder-layers", 1, "--decoder-layers", 2, "--batch-tokens", 300),
    *("--lr", 0.01, "--warmup", 30, "--eval-sentences", 20),
]

ENDLESS = ["--max-epochs", 0, "--patience", 0, "--log-every", 5]

ON_SOFTWARE_GPU = "CONVOY_SIMULATE_GPU" in os.environ
needs_gpu = pytest.mark.skipif(
    not ON_SOFTWARE_GPU and not Path("/dev/nvidiactl").exists(), reason="there is no GPU; ./dev simulate gives one"
)


limits_memory = pytest.mark.skipif("CONVOY_SANITIZE" in os.environ, reason="sanitizers reserve terabytes of memory")


def needs_namespaces(*kinds):
    works = subprocess.run(["unshare", *kinds, "true"], capture_output=True).returncode == 0
    return pytest.mark.skipif(not works or not shutil.which("ip"), reason="it needs root's namespaces and iproute2")


def command(*arguments, ranks=None):
    launcher = ["mpirun", "-np", ranks, "--oversubscribe", "--bind-to", "none"] if ranks else []
    words = [str(word) for word in (*launcher, shutil.which("convoy"), *arguments)]
    if arguments and arguments[0] in ("train", "generate", "evaluate", "discriminate", "doctor"):
        # Tests run side by side, and all but the GPU suite expect fp32.
        words += [] if "--threads" in words else ["--threads", "1"]
        words += (
            ["--device", "cpu"] if "--device" not in words else [] if "--no-share-gpu" in words else ["--share-gpu"]
        )
    return words


def convoy(*arguments, ranks=None, status=0, stdin="", **options):
    text = isinstance(stdin, str)
    result = subprocess.run(
        command(*arguments, ranks=ranks), input=stdin, capture_output=True, text=text, timeout=300, **options
    )
    assert result.returncode == status, result.stderr
    return result


def convoy_json(*arguments, **options):
    return json.loads(convoy(*arguments, "--json", **options).stdout)


def refusal(*arguments, status=2, **options):
    """The one message of a command that must fail."""
    result = convoy(*arguments, status=status, **options)
    messages = [line for line in result.stderr.splitlines() if line.startswith("convoy: ")]
    assert len(messages) == 1, result.stderr
    return messages[0]


@contextmanager
def running(words, **options):
    """A process that the test may disturb; whatever is left of it is killed."""
    process = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)
    try:
        yield process
    finally:
        if process.poll() is None:
            for child in children(process.pid):
                with suppress(ProcessLookupError):
                    os.kill(child, 9)
            process.kill()
        process.wait()


def children(pid):
    with suppress(FileNotFoundError, ProcessLookupError):
        return [int(n) for task in Path(f"/proc/{pid}/task").iterdir() for n in (task / "children").read_text().split()]
    return []


def rank_process(launcher, rank):
    wanted = f"OMPI_COMM_WORLD_RANK={rank}".encode()
    return next(
        pid for pid in children(launcher.pid) if wanted in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0")
    )


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.005)


def wait_for_updates(run):
    wait_until(lambda: len(events(run)) > 2)


def outcome(process):
    log = process.communicate(timeout=120)[1]
    return process.returncode, log


def generate(model, lines, *options, **more):
    result = convoy("generate", model, *options, stdin="".join(f"{line}\n" for line in lines), **more)
    return result.stdout.split("\n")[:-1]


def candidates(model, lines, *options):
    return [json.loads(line)["outputs"] for line in generate(model, lines, "--format", "jsonl", *options)]


def read_recipe(run):
    return tomllib.loads((run / "recipe.toml").read_text())


def read_status(run):
    return json.loads((run / "status.json").read_text())


def events(run, kind=None):
    """metrics.jsonl, without the timings."""
    path = Path(run) / "metrics.jsonl"
    found = [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []
    return [{k: v for k, v in e.items() if k != "tokens_per_second"} for e in found if kind in (None, e["event"])]


def losses(run):
    return [event["loss"] for event in events(run, "train")]


def weights(model):
    return convoy_json("inspect", model)["weights_digest"]


def checkpoints(run):
    return sorted((Path(run) / "checkpoints").glob("update-*"))


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def write_lines(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines))
    return path


def as_wmt_xml(rows):
    """Each row is a source and its references."""
    sides = ["".join(f'<seg id="{n}">{escape(text)}</seg>' for n, text in enumerate(side)) for side in zip(*rows)]
    references = "".join(f'<ref translator="{n}"><p>{side}</p></ref>' for n, side in enumerate(sides[1:]))
    suite = '<doc testsuite="extra"><src><p><seg id="1">No reference.</seg></p></src></doc>'
    return f"<dataset><collection><doc><src><p>{sides[0]}</p></src>{references}</doc>{suite}</collection></dataset>"


def held_out(corpus, split="valid"):
    """The sources and the targets."""
    return zip(*(line.split("\t") for line in (corpus / f"{split}.tsv").read_text().splitlines()))
