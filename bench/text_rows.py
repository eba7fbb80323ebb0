"""prepare and score, beside the tools that people use for them."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from texts import generated
from workbench import CORES, WORK, Result, fresh, run

TOOLS = Path(sys.prefix) / "bin"


def news() -> tuple[Path, Path]:
    return generated() / "train.src", generated() / "train.tgt"


def words() -> Iterator[Result]:
    peers = WORK / "peers"
    if not peers.exists():  # Sockeye pins a PyTorch that it does not need for this
        run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", peers, "sockeye", "pyyaml")
    files = "-s", news()[0], "-t", news()[1], "-o", fresh("out")
    options = "--shared-vocab", "--max-seq-len", 128, "--max-processes", CORES, "--min-num-shards", CORES
    theirs = run(sys.executable, "-m", "sockeye.prepare_data", *files, *options, PYTHONPATH=str(peers))
    ours = run("convoy", "prepare", "--train", *news(), "--tokenizer", "word", "--out", fresh("out"))
    yield Result("prepare 100,000 pairs, words", "pairs/s", 1e5 / ours.seconds, "Sockeye", 1e5 / theirs.seconds)


def subwords() -> Iterator[Result]:
    model, sample = WORK / "pieces.model", generated() / "valid.src"
    run(TOOLS / "spm_train", f"--input={sample}", f"--model_prefix={WORK / 'pieces'}", "--hard_vocab_limit=false")
    theirs = run(TOOLS / "spm_encode", f"--model={model}", "--output_format=id", f"--output={WORK / 'ids'}", *news())
    one_core = "taskset", "-c", min(os.sched_getaffinity(0))
    ours = run(
        *one_core, "convoy", "prepare", "--train", *news(), "--sentencepiece-model", model, "--out", fresh("out")
    )
    what = "prepare 100,000 pairs, given subwords, one core"
    yield Result(what, "pairs/s", 1e5 / ours.seconds, "`spm_encode`", 1e5 / theirs.seconds)


def scaling() -> Iterator[Result]:
    """Copies of one corpus, which cost as much to prepare as new text, since nothing looks for repeats."""
    as_it_is = "--recipe", "spanish-lstm", "--no-delete-digits", "--punctuation", "keep", "--no-lowercase"
    for millions in (1, 10):
        copies, corpus = ("--train", *news()) * (10 * millions), fresh("corpus")
        made = run("convoy", "prepare", *copies, *as_it_is, "--valid-share", 0, "--out", corpus)
        yield Result(f"prepare {millions} million pairs, words", "s", made.seconds)
        yield Result(f"prepare {millions} million pairs, peak memory", "GB", made.peak_gigabytes)
    train = "convoy", "train", "--corpus", corpus, "--run", fresh("run"), "--width", 8, "--log-every", 1
    for updates, what in ((1, "start"), (2, "resume")):
        log = run(*train, "--max-updates", updates)
        yield Result(f"{what} on 10 million pairs, to the first update", "s", log.seconds_until("Update "))
    yield Result("train on 10 million pairs, peak memory", "GB", log.peak_gigabytes)


def score() -> Iterator[Result]:
    """Convoy also works out ROUGE and White similarity."""
    for count in (300, 30_000):
        for file in news():
            (WORK / file.name).write_text("".join(file.read_text().splitlines(keepends=True)[:count]))
        outputs, references = (WORK / file.name for file in news())
        ours = run("convoy", "score", "--hypotheses", outputs, "--references", references)
        theirs = run(sys.executable, "-m", "sacrebleu", references, "-i", outputs, "-m", "bleu", "chrf")
        yield Result(f"score {count:,} lines", "s", ours.seconds, "sacreBLEU", theirs.seconds)


ROWS = {"words": words, "subwords": subwords, "scaling": scaling, "score": score}
