"""One model through train, generate, evaluate and export, beside plain PyTorch or CTranslate2."""

import json
import random
import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cases import Case, Search
from workbench import ON_GPU, WORK, Finished, Result, fresh, python, run

RATE = "target tokens/s"


def inspect(path: Path) -> Any:
    return json.loads(subprocess.check_output(["convoy", "inspect", path, "--json"]))


def prepare(case: Case, text: Path, *held_out: object) -> Path:
    """With no held-out set unless one is given, so that a run is nothing but training."""
    out = fresh("corpus")
    words = "--tokenizer", "word", *(("--vocab-size", case.vocabulary) if case.vocabulary else ())
    files = "--train", text / "train.src", text / "train.tgt", "--valid-share", 0, "--test-share", 0, *held_out
    run("convoy", "prepare", "--recipe", case.recipe, *files, *words, "--out", out)
    return out


class Subject:
    """A case's corpus and a model of one update, ready for both sides to use."""

    def __init__(self, case: Case, with_peers: bool = False):
        self.case, self.text, self.with_peers = case, case.text(), with_peers
        self.name = f"`{case.recipe}`" + (f", {case.note}" if case.note else "")
        self.corpus, self.model, self.shape = prepare(case, self.text), fresh("model"), WORK / "shape.json"
        self.train(self.model, 1, 1, "--batch-tokens", 64)
        model = inspect(self.model)
        self.settings = model["model"]
        sizes = {f"{side}-words": size for side, size in inspect(self.corpus)["vocabulary"].items()}
        self.shape.write_text(json.dumps(self.settings | sizes | {"parameters": model["parameters"]}))

    def train(self, folder: Path, updates: int, interval: int, *options: object, **variables: str) -> Finished:
        limits = "--log-every", interval, "--max-updates", updates, "--max-epochs", 0
        paths = "--corpus", self.corpus, "--run", folder
        return run("convoy", "train", *paths, *limits, *self.case.options, *options, **variables)

    def baseline(self, mode: str, *options: object) -> Finished:
        return python("torch_training.py", mode, self.shape, self.text, *options)


def training(subject: Subject) -> Iterator[Result]:
    def rate(intervals: int, *options: object) -> tuple[float, Finished]:
        """The median of the log's intervals after the first."""
        log = subject.train(folder := fresh("run"), intervals * interval, interval, *options)
        events = (folder / "metrics.jsonl").read_text().splitlines()[1:]
        return statistics.median(json.loads(event)["tokens_per_second"] for event in events), log

    interval = 100 if ON_GPU else subject.case.cpu_interval
    option = f"--batch-{subject.case.batch_unit}"
    for size in subject.case.batches:
        slow = size > 20_000 and not ON_GPU
        what = f"train {subject.name}, {size:,} {subject.case.batch_unit}"
        ours, log = rate(2 if slow else 6, option, size)
        updates = 60 if ON_GPU else 1 if slow else 3 * interval
        tuned = ON_GPU and not subject.case.note and not subject.settings["attention"] and size <= 16_384
        if not subject.with_peers:
            yield Result(what, RATE, ours)
        for mode in () if not subject.with_peers else ("eager", "tuned") if tuned else ("eager",):
            theirs = subject.baseline(mode, option, size, "--updates", updates).number(r"([\d,]+) target tokens/s")
            yield Result(what, RATE, ours, f"PyTorch, {mode}", theirs)
        if subject.settings["pointer"]:
            yield Result(what, RATE, ours, "Convoy, no pointer", rate(6, "--no-pointer")[0])
        if ON_GPU:
            yield Result(what + ", GPU memory", "GB", log.number(r"peaked at ([\d.]+) GB"))


def peer_search(subject: Subject, search: Search, sources: Path) -> tuple[str, Finished] | None:
    """CTranslate2 runs the exported model, and takes no LSTM."""
    sizes = "--batch-size", search.at_a_time, "--beam", search.beam, "--length", search.length
    if not subject.with_peers:
        return None
    if subject.settings["architecture"] != "transformer":
        return "PyTorch, eager", python("torch_search.py", subject.shape, sources, *sizes)
    run("convoy", "export", subject.model, "--format", "ctranslate2", "--out", exported := fresh("exported"))
    try:
        return "CTranslate2", python("ctranslate2_search.py", exported, sources, *sizes)
    except SystemExit as failure:  # on a GPU it needs CUDA 12's cuBLAS, which a host may lack
        print(f"CTranslate2 is left out: {failure}", file=sys.stderr)
        return None


def sample(subject: Subject, file: str, count: int) -> Path:
    """The same lines of either side."""
    lines = random.Random(1).sample((subject.text / file).read_text().splitlines(keepends=True), count)
    (WORK / file).write_text("".join(lines))
    return WORK / file


def search_options(search: Search) -> tuple[object, ...]:
    held = "--min-length", search.length - 1, "--max-length", search.length - 1
    return "--batch-size", search.at_a_time, "--beam", search.beam, *held


def generating(subject: Subject) -> Iterator[Result]:
    """With loading left out."""
    for search in subject.case.searches:
        sources, tokens = sample(subject, "train.src", search.sentences), search.sentences * search.length
        log = run("convoy", "generate", subject.model, "--input", sources, *search_options(search))
        peer, peer_log = peer_search(subject, search, sources) or ("", log)
        ours, theirs = (tokens / one.number(r"lines in ([\d.]+) s") for one in (log, peer_log))
        at_a_time = min(search.at_a_time, search.sentences)
        what = f"generate {subject.name}, {at_a_time} at a time" + (f", beam {search.beam}" if search.beam != 5 else "")
        yield Result(what, "output tokens/s", ours, peer, theirs)


def evaluating(subject: Subject) -> Iterator[Result]:
    """The whole command: loading, search, the loss, and the scores with their intervals."""
    if subject.case.note:
        return
    search = subject.case.searches[0]
    sources, references = (sample(subject, file, search.sentences) for file in ("train.src", "train.tgt"))
    files = "--source", sources, "--references", references
    seconds = run("convoy", "evaluate", subject.model, *files, *search_options(search)).seconds
    yield Result(f"evaluate {subject.name}, {search.sentences:,} sentences", "s", seconds)


def files(subject: Subject) -> Iterator[Result]:
    """Times run from the launch to the log's lines. Batches are small on CPUs, so that the update hides nothing."""
    if not subject.case.with_files:
        return
    batch = "--batch-tokens", 4096 if ON_GPU else 128
    folder, file, name = fresh("run"), fresh("checkpoint.pt"), subject.name
    averaging = ("--averaging",) if subject.settings["architecture"] == "transformer" else ()
    peer = "PyTorch" if subject.with_peers else ""
    for updates, what in ((1, "start"), (2, "resume")):
        log = subject.train(folder, updates, 1, *batch)
        peer_log = subject.baseline("checkpoint", *batch, "--checkpoint", file, *averaging) if peer else log
        ours, theirs = (one.seconds_until("Update ") for one in (log, peer_log))
        yield Result(f"{what} {name}, to the first update", "s", ours, peer, theirs)
    saved = max(folder.glob("checkpoints/*/manifest.json")).stat().st_mtime - log.launched
    yield Result(f"save {name}", "s", saved - ours, peer, peer_log.seconds_until("Saved") - theirs if peer else 0)
    answer = run("convoy", "generate", folder, "--input", sample(subject, "train.src", 1), "--max-length", 1)
    yield Result(f"load {name} and give one token", "s", answer.seconds)
    for kind in ("safetensors", "ctranslate2") if averaging else ("safetensors",):
        exported = run("convoy", "export", folder, "--format", kind, "--out", fresh("exported"))
        yield Result(f"export {name} as {kind}", "s", exported.seconds)


STAGES = {"train": training, "generate": generating, "evaluate": evaluating, "files": files}
