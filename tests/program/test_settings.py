"""Where settings come from, which combinations are rejected, and that the errors' remedies work."""

import re
import shutil
import subprocess

import pytest
from harness import (
    TINY_LSTM,
    TINY_TRANSFORMER,
    command,
    convoy,
    convoy_json,
    events,
    read_recipe,
    refusal,
    running,
    wait_until,
    weights,
    write_lines,
)


def test_resuming_with_only_the_paths_takes_the_runs_own_settings(corpus, tmp_path):
    recipe = write_lines(
        tmp_path / "r.toml", ["[train]", 'architecture = "lstm"', "max-updates = 9", "[generate]", "beam = 2"]
    )
    options = "--recipe", recipe, *TINY_LSTM, "--precision", "bf16", "--dropout", 0.3
    run, whole = tmp_path / "run", tmp_path / "whole"
    convoy("train", "--corpus", corpus, "--run", whole, *options)
    convoy("train", "--corpus", corpus, "--run", run, *options, "--time-limit", "0.0001", status=75)
    recipe.unlink()
    log = convoy("train", "--corpus", corpus, "--run", run).stderr
    assert "in bf16" in log and re.findall(r"(--[\w-]+) changes", log) == ["--time-limit"]
    assert (weights(run), events(run), read_recipe(run)) == (weights(whole), events(whole), read_recipe(whole))


def test_a_run_that_was_killed_before_its_first_checkpoint_keeps_its_settings(train, corpus, tmp_path):
    run = tmp_path / "run"
    with running(command(*train, "--eval-every", 10**6, "--max-updates", 1500, "--max-epochs", 0)):
        wait_until(lambda: events(run))
    expected = read_recipe(run)
    convoy("train", "--corpus", corpus, "--run", run)
    assert read_recipe(run) == expected


def test_a_run_beats_a_built_in_recipe_and_a_recipe_file_beats_the_run(train, corpus, tmp_path):
    paths = "--corpus", corpus, "--run", tmp_path / "run"
    convoy(*train, "--max-updates", 1)
    convoy("train", *paths, "--recipe", "transformer-tiny", "--max-updates", 2)
    assert read_recipe(tmp_path / "run")["train"]["lr"] == 0.01
    recipe = write_lines(tmp_path / "r.toml", ["[train]", "lr = 0.02", "dropout = 0.4", "[generate]", "beam = 2"])
    log = convoy(
        "train", *paths, "--recipe", recipe, "--dropout", 0.2, "--precision", "bf16", "--max-updates", 3
    ).stderr
    for change in (
        "lr changes from 0.01 to 0.02",
        "dropout changes from 0.1 to 0.2",
        "beam changes from 5 to 2",
        "precision changes from fp32 to bf16",
    ):
        assert change in log


def test_evaluate_tokenises_as_the_run_did(train, corpus, tmp_path):
    convoy(*train, "--max-updates", 1, "--tokenize", "char")
    for flags, expected in (([], "char"), (["--tokenize", "none"], "none")):
        scores = convoy_json("evaluate", tmp_path / "run", "--corpus", corpus, *flags)
        assert f"tok:{expected}" in scores["signatures"]["bleu"]


@pytest.mark.parametrize(
    "flags",
    [
        ["--heads", 2],
        ["--norm", "post"],
        ["--decay-updates", 9],
        ["--decay-start", 9],
        ["--length-group", 9],
        ["--remap-vocabulary"],
        ["--share-embeddings"],
    ],
)
def test_train_rejects_a_flag_with_no_effect(flags, train, tmp_path):
    assert refusal(*train, *flags).startswith(f"convoy: {flags[0]} ")
    assert not (tmp_path / "run").exists()


def test_a_recipes_unused_keys_are_accepted(train, lstm, tmp_path):
    recipe = write_lines(
        tmp_path / "r.toml", ["[train]", 'architecture = "lstm"', "heads = 2", "[generate]", "top-k = 3"]
    )
    convoy(*train, "--recipe", recipe, "--max-updates", 1)
    assert convoy("generate", lstm, "--recipe", recipe, stdin="we\n").stdout.strip()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--min-length", 20, "--max-length", 3], "--min-length 20 contradicts --max-length 3"),
        (["--seed", 2], "--seed has no effect"),
        (["--top-p", 0.5], "--top-p has no effect"),
        (["--sample", "--beam", 7], "--beam has no effect"),
        (["--beam", 1, "--minimum-risk", "chrf"], "--minimum-risk has no effect"),
        (["--targets", "any", "--beam", 2], "--beam has no effect"),
        (["--input", "a", "--input", "b"], "--input"),
        (["--beam", 1001], "at most 1000"),
    ],
)
def test_generate_rejects_unused_and_contradictory_flags(flags, message, lstm):
    assert message in refusal("generate", lstm, *flags)


def test_prepare_rejects_unused_flags_and_a_huge_vocabulary(pairs, lstm, tmp_path):
    prepare = "prepare", "--train", pairs, "--out", tmp_path / "corpus"
    assert "--lowercase has no effect" in refusal(*prepare, "--tokenizer-from", lstm, "--lowercase")
    assert "--valid-share has no effect" in refusal(*prepare, "--valid", pairs, "--valid-share", 0.3)
    assert "--vocab-size must be at most" in refusal(*prepare, "--vocab-size", 2**30)


@pytest.mark.parametrize("model", [TINY_LSTM, [*TINY_LSTM, "--tie-output"], ["--recipe", "transformer-tiny"]])
def test_the_remedy_for_vectors_of_another_width_works(model, corpus, tmp_path):
    vectors = write_lines(tmp_path / "v.txt", ["gato " + "0.5 " * 50])
    train = "train", "--corpus", corpus, "--run", tmp_path / "run", *model, "--vectors", vectors, "--max-updates", 1
    remedy = refusal(*train).split("; use ")[1].split()
    assert "has vectors for 1 of" in convoy(*train, *remedy, "--eval-sentences", 1).stderr


@pytest.mark.parametrize("bad_line", [0, 1, 2])
def test_the_remedy_for_one_invalid_byte_keeps_the_other_lines(bad_line, tmp_path):
    lines = [b"one\tuno\n", b"two\tdos\n", b"three\ttres\n"]
    lines[bad_line] = b"\xff" + lines[bad_line]
    lines.insert(1, "year\taño\n".encode())
    (tmp_path / "p.tsv").write_bytes(b"".join(lines))
    assert "--encoding" not in refusal("prepare", "--train", tmp_path / "p.tsv", "--out", tmp_path / "corpus")
    message = refusal("score", "--hypotheses", tmp_path / "p.tsv", "--references", tmp_path / "p.tsv")
    assert "--encoding" not in message
    repaired = subprocess.run(
        [*message[message.index("iconv") :].split(), tmp_path / "p.tsv"], capture_output=True
    ).stdout
    convoy(
        "prepare",
        "--train",
        "-",
        "--tokenizer",
        "word",
        "--valid-share",
        0,
        "--test-share",
        0,
        "--out",
        tmp_path / "corpus",
        stdin=repaired,
    )
    assert "año" in (tmp_path / "corpus/tokenizer.txt").read_text().split()


def test_the_remedies_for_a_changed_setting_and_another_corpus_work(transformer, subwords, pairs, tmp_path):
    run = shutil.copytree(transformer, tmp_path / "run")
    resume = "train", "--corpus", subwords, "--run", run, "--max-updates", 601
    assert "leave it out" in refusal(*resume, "--width", 8)
    assert "leave it out to resume" in refusal(*resume, "--init-from", transformer)
    convoy(*resume)
    convoy("prepare", "--train", pairs, "--tokenizer", "word", "--out", tmp_path / "other")
    assert f"--init-from {run} on a corpus prepared with --tokenizer-from {run}" in refusal(
        *resume, "--corpus", tmp_path / "other"
    )
    convoy("prepare", "--train", pairs, "--tokenizer-from", run, "--out", tmp_path / "same")
    convoy("train", "--corpus", tmp_path / "same", "--run", tmp_path / "new", "--init-from", run, "--max-updates", 1)


def test_no_warm_up_keeps_the_peak_learning_rate(subwords, tmp_path):
    convoy("train", "--corpus", subwords, "--run", tmp_path, *TINY_TRANSFORMER, "--warmup", 0, "--max-updates", 20)
    assert events(tmp_path, "train")[-1]["lr"] == 0.01
