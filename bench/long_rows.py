"""Whole runs. They take a minute or so on a GPU and hours on CPUs, where they run only if named."""

from collections.abc import Iterator

from cases import CASES
from model_rows import prepare
from texts import generated, public
from workbench import Result, fresh, run


def overlap() -> Iterator[Result]:
    """What validating and saving cost a run. The closing ones, which nothing can overlap, are left out."""
    text, seconds = generated(), []
    for held_out in (("--valid", text / "valid.src", text / "valid.tgt"), ()):
        places = "--corpus", prepare(CASES["base"], text, *held_out), "--run", fresh("run")
        limits = "--batch-tokens", 16_384, "--eval-every", 1000, "--max-updates", 2900, "--save-interval", 0
        log = run("convoy", "train", *places, *limits)
        seconds.append(log.seconds_until("Update 2,900") - log.seconds_until("Update 900"))
    what = "2,000 updates of `transformer-base`, validating and saving twice"
    yield Result(what, "s", seconds[0], "Convoy, neither", seconds[1])


def multi30k() -> Iterator[Result]:
    corpus, model, files = fresh("corpus"), fresh("run"), list[object]()
    for split in ("train", "valid", "test"):
        files += [f"--{split}", *(public(f"multi30k/{split}.tok.{side}.gz") for side in ("en", "de"))]
    run("convoy", "prepare", "--recipe", "transformer-tiny", *files, "--out", corpus)
    trained = run("convoy", "train", "--corpus", corpus, "--run", model, "--tokenize", "none")
    yield Result("train `transformer-tiny` on Multi30k", "s", trained.seconds)
    scores = run("convoy", "evaluate", model, "--corpus", corpus, "--split", "test", "--tokenize", "none")
    yield Result("Multi30k, test 2016", "BLEU", scores.number(r"^bleu +([\d.]+)"))


ROWS = {"overlap": overlap, "multi30k": multi30k}
