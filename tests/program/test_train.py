import json
import os
import re
import shutil

import h5py
import numpy as np
import pytest
import tomllib
from harness import (
    ROOT,
    TINY_LSTM,
    TINY_TRANSFORMER,
    checkpoints,
    contents,
    convoy,
    convoy_json,
    events,
    losses,
    refusal,
    weights,
    write_lines,
)

RECIPES = sorted(path.stem for path in (ROOT / "recipes").glob("*.toml"))


def array(model, name):
    with h5py.File(checkpoints(model)[-1] / "model.h5") as file:
        return file[name][:]


def test_a_run_learns_and_logs_what_the_contract_says(lstm, corpus):
    trained, validated = events(lstm, "train"), events(lstm, "valid")
    first = json.loads((lstm / "metrics.jsonl").read_text().splitlines()[0])
    assert list(first) == [
        "event",
        "update",
        "epoch",
        "loss",
        "accuracy",
        "lr",
        "tokens",
        "sentences",
        "tokens_per_second",
        "gradient_norm",
    ]
    assert sum(event["sentences"] for event in trained) == 8 * 1600
    assert sum(event["tokens"] for event in trained) == 8 * (convoy_json("inspect", corpus)["tokens"]["target"] + 1600)
    assert [event["update"] for event in validated] == list(range(50, 401, 50))
    assert validated[-1]["loss"] < validated[0]["loss"] / 1.5
    best = max(reversed(validated), key=lambda event: event["chrf"])
    assert convoy_json("evaluate", lstm, "--corpus", corpus)["loss"] == pytest.approx(best["loss"])


def test_losses_agree_on_one_two_and_five_ranks_even_with_idle_ones(corpus, tmp_path):
    for ranks in (None, 2, 5):
        options = ["--batch-sentences", 3, "--dropout", 0.3, "--max-updates", 30, "--log-every", 1]
        convoy("train", "--corpus", corpus, "--run", tmp_path / str(ranks), *TINY_LSTM, *options, ranks=ranks)
        assert losses(tmp_path / str(ranks)) == pytest.approx(losses(tmp_path / "None"), abs=1e-3)
    assert len(losses(tmp_path / "5")) == 30


@pytest.mark.parametrize("recipe", RECIPES)
def test_each_recipe_resumes_bit_for_bit_and_agrees_across_ranks_and_passes(recipe, pairs, tmp_path):
    convoy("prepare", "--recipe", recipe, "--train", pairs, "--valid-share", 0.005, "--out", tmp_path / "corpus")
    small = ["--width", 32, "--embedding", 32, "--batch-tokens", 200, "--dropout", 0.2]
    small += ["--feed-forward", 32] if recipe.startswith("transformer") else []

    def train(run, updates, *options, ranks=None):
        arguments = ["--corpus", tmp_path / "corpus", "--run", tmp_path / run, *small, "--warmup", 0, "--log-every", 2]
        convoy("train", *arguments, "--max-updates", updates, *options, ranks=ranks)
        return tmp_path / run

    whole = train("whole", 8)
    train("resumed", 3)
    assert weights(train("resumed", 8)) == weights(whole)
    assert events(tmp_path / "resumed", "train") == events(whole, "train")
    assert losses(train("divided", 8, "--pass-tokens", 40, ranks=2)) == pytest.approx(losses(whole), abs=1e-3)


@pytest.mark.parametrize(("recipe", "parameters"), [("title-chollet", 663_300), ("title-ludwig", 1_126_996)])
def test_the_classic_title_models_have_their_published_sizes(recipe, parameters, tmp_path):
    pairs = write_lines(tmp_path / "p.tsv", (f"a{n}-b{n}\tc{n}" for n in range(1500)))
    convoy("prepare", "--recipe", recipe, "--train", pairs, "--out", tmp_path / "corpus")
    convoy(
        "train", "--corpus", tmp_path / "corpus", "--run", tmp_path / "run", "--max-updates", 1, "--eval-sentences", 1
    )
    assert convoy_json("inspect", tmp_path / "run")["parameters"] == parameters


def test_a_pointer_copies_words_that_it_has_never_seen(tmp_path):
    pairs = write_lines(
        tmp_path / "p.tsv", (f"we claim {'a ' * (n % 3)}new w{n} for v{n}\tv{n} w{n}" for n in range(1500))
    )
    convoy("prepare", "--recipe", "title-pointer", "--vocab-size", 7, "--train", pairs, "--out", tmp_path / "corpus")
    for name, options in {
        "lstm": ["--width", 32, "--embedding", 32],
        "transformer": [*TINY_TRANSFORMER, "--embedding", 0],
    }.items():
        arguments = ["--corpus", tmp_path / "corpus", "--run", tmp_path / name, "--architecture", name, *options]
        convoy("train", *arguments, "--lr", 0.01, "--max-updates", 250)
        assert (
            convoy("generate", tmp_path / name, stdin="We claim a new Valves for pumping.\n").stdout
            == "pumping valves\n"
        )


@pytest.mark.parametrize("score", ["loss", "chrf"])
def test_patience_stops_the_run_and_the_best_checkpoint_is_kept(score, train, tmp_path):
    result = convoy(*train, "--lr", 0.5, "--eval-every", 5, "--patience", 3, "--keep", 1, "--best-by", score)
    validated = events(tmp_path / "run", "valid")
    merits = [-event["loss"] if score == "loss" else event[score] for event in validated]
    assert "--patience" in result.stdout
    assert merits.index(max(merits[:-1])) == len(merits) - 5  # three misses, and the one begun as the third took effect
    best = max(zip(merits, (event["update"] for event in validated)))[1]
    facts = convoy_json("inspect", tmp_path / "run")
    assert (facts["best"], set(facts["checkpoints"])) == (best, {best, facts["update"]})


def test_each_validation_set_is_scored_apart(pairs, tmp_path):
    sets = [write_lines(tmp_path / f"{n}.tsv", pairs.read_text().splitlines()[n : n + 5]) for n in (0, 5)]
    convoy("prepare", "--train", pairs, "--valid", sets[0], "--valid", sets[1], "--out", tmp_path / "corpus")
    convoy("train", "--corpus", tmp_path / "corpus", "--run", tmp_path / "run", *TINY_TRANSFORMER, "--max-updates", 2)
    second = convoy_json("evaluate", tmp_path / "run", "--corpus", tmp_path / "corpus", "--split", "valid-2")
    (event,) = events(tmp_path / "run", "valid")
    assert event["valid-2"]["loss"] == pytest.approx(second["loss"]) != event["loss"]
    assert re.search(rf", valid-2<td>.*<td>{second['loss']:.4g}<", (tmp_path / "run/report.html").read_text())


def test_a_flag_beats_the_recipe_and_the_run_records_every_setting(corpus, tmp_path):
    recipe = tmp_path / "mine.toml"
    recipe.write_text(
        "\ufeff[train]\r\nwidth = 8\r\nheads = 1\r\nlr = 1\r\nmax-updates = 1\r\n[generate]\r\nbeam = 2\r\n"
    )
    convoy("train", "--recipe", recipe, "--corpus", corpus, "--run", tmp_path / "run", "--lr", 0.25)
    saved = tomllib.loads((tmp_path / "run/recipe.toml").read_text())
    assert [saved["train"][key] for key in ("width", "lr", "architecture")] == [8, 0.25, "transformer"]
    convoy("train", "--recipe", tmp_path / "run/recipe.toml", "--corpus", corpus, "--run", tmp_path / "again")
    assert weights(tmp_path / "again") == weights(tmp_path / "run")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--max-update", 3], "did you mean --max-updates?"),
        (["--lr", "fast"], "--lr must be a number"),
        (["--dropout", 2], "at most 0.99"),
        (["--recipe", "spanish"], "neither a file nor one of"),
        (["--corpus", "nowhere"], "no corpus at nowhere"),
        (["--batch-tokens", 9], "exclude each other"),
        (["--pointer"], "--joint-vocab"),
        (["--time-limit", "soon"], "not a duration"),
        (["--vectors", "nowhere"], "no such file"),
    ],
)
def test_bad_usage_is_one_message_and_no_run(arguments, message, train, tmp_path):
    assert message in refusal(*train, *arguments)
    assert not (tmp_path / "run").exists()


def test_all_ranks_refuse_with_one_message(train):
    assert "did you mean" in refusal(*train, "--sead", 1, ranks=3)
    assert "--heads has no effect" in refusal(*train, "--heads", 2, ranks=3)


def test_more_ranks_than_shards_give_the_same_run(train, pairs, tmp_path):
    convoy("prepare", "--recipe", "spanish-lstm", "--train", pairs, "--shards", 2, "--out", tmp_path / "two")
    train += ["--corpus", tmp_path / "two", "--log-every", 1]
    convoy(*train, "--run", tmp_path / "whole", "--max-updates", 20)
    for ranks, updates in ((3, 7), (5, 20)):
        convoy(*train, "--max-updates", updates, ranks=ranks)
    assert losses(tmp_path / "run") == pytest.approx(losses(tmp_path / "whole"), abs=1e-3)


def test_a_slip_in_any_table_of_a_recipe_is_found_at_once(pairs, tmp_path):
    recipe = write_lines(tmp_path / "r.toml", ["[train]", "drop_out = 0.1"])
    assert "did you mean dropout?" in refusal("prepare", "--recipe", recipe, "--train", pairs, "--out", tmp_path / "c")


def test_a_corpus_is_not_taken_for_a_run(train, corpus):
    before = contents(corpus)
    assert "something other than a run" in refusal(*train, "--run", corpus)
    assert contents(corpus) == before


def test_vectors_start_the_embeddings_and_can_be_frozen(train, corpus, tmp_path):
    vectors = write_lines(tmp_path / "v.vec", ["2 3", "gato 1 2 3", "zzz 4 5 6"])
    assert "vectors of width 3" in refusal(*train, "--vectors", vectors)
    log = convoy(*train, "--vectors", vectors, "--embedding", 3, "--freeze-embeddings", "--max-updates", 5).stderr
    assert re.search(r"target_embedding: .* has vectors for 1 of", log)
    row = 2 + (corpus / "tokenizer-target.txt").read_text().split().index("gato")
    assert list(array(tmp_path / "run", "target_embedding")[row]) == [1, 2, 3]


@pytest.mark.parametrize(
    ("name", "width"),
    [
        ("glove.6B.50d.top9163.txt.gz", 50),
        ("lee_fasttext.vec", 10),
        ("word2vec_binary.bin", 10),
        ("word2vec_text.txt", 10),
    ],
)
def test_published_vector_files_are_read(name, width, data, train):
    log = convoy(*train, "--vectors", data / "vectors" / name, "--embedding", width, "--max-updates", 1).stderr
    assert int(re.search(r"source_embedding: .* has vectors for (\d+) of", log)[1]) > 20


def test_fine_tuning_carries_embeddings_over_by_token(lstm, corpus, tmp_path):
    pairs = write_lines(tmp_path / "p.tsv", ["the zebra\tla cebra gato"])
    convoy("prepare", "--recipe", "spanish-lstm", "--train", pairs, "--out", tmp_path / "new")
    source = checkpoints(lstm)[-1]
    convoy(
        "train",
        "--corpus",
        tmp_path / "new",
        "--run",
        tmp_path / "run",
        "--init-from",
        source,
        "--remap-vocabulary",
        "--lr",
        0,
        "--max-updates",
        1,
    )
    old, new = (2 + (c / "tokenizer-target.txt").read_text().split().index("gato") for c in (corpus, tmp_path / "new"))
    for name in ("target_embedding", "output.weight", "output.bias"):
        assert np.array_equal(array(tmp_path / "run", name)[new], array(lstm, name)[old])
    assert np.array_equal(array(tmp_path / "run", "decoder.0.recurrent"), array(lstm, "decoder.0.recurrent"))


def test_the_moving_average_is_what_is_saved(subwords, tmp_path):
    steps = []
    for updates in (1, 2):
        convoy("train", "--corpus", subwords, "--run", tmp_path, *TINY_TRANSFORMER, "--max-updates", updates)
        with h5py.File(checkpoints(tmp_path)[-1] / "optimizer.h5") as file:
            steps.append((array(tmp_path, "embedding"), file["weights.embedding"][:]))
    (old_average, _), (average, raw) = steps
    assert not np.array_equal(average, raw)
    assert np.allclose(average, old_average + 9 / 12 * (raw - old_average), atol=1e-7)


def test_a_run_records_its_first_weights_and_outlives_them(lstm, corpus, tmp_path):
    parent, run = shutil.copytree(lstm, tmp_path / "parent"), tmp_path / "run"
    places = "--corpus", corpus, "--run", run
    convoy("train", *places, "--init-from", parent, "--max-updates", 1)
    assert tomllib.loads((run / "recipe.toml").read_text())["train"]["init-from"] == str(parent)
    shutil.rmtree(parent)
    convoy("train", *places, "--init-from", parent, "--max-updates", 2)
    convoy("train", *places, "--recipe", run / "recipe.toml", "--max-updates", 3)
    assert convoy_json("inspect", run)["update"] == 3


@pytest.mark.parametrize("setting", [{"OMP_THREAD_LIMIT": "1"}, {"OMP_DYNAMIC": "true"}])
def test_threads_that_openmp_withholds_change_no_result(setting, train, tmp_path):
    train += ["--width", 256, "--max-updates", 3, "--log-every", 1]
    convoy(*train, "--run", tmp_path / "plain")
    convoy(*train, "--threads", 8, env=os.environ | setting)
    assert losses(tmp_path / "run") == pytest.approx(losses(tmp_path / "plain"), abs=1e-3)
    assert events(tmp_path / "run", "valid")[0]["loss"] == pytest.approx(
        events(tmp_path / "plain", "valid")[0]["loss"], abs=1e-3
    )


def test_inspect_says_that_embeddings_are_shared_only_with_one_vocabulary(lstm, transformer):
    assert [convoy_json("inspect", run)["model"]["share-embeddings"] for run in (lstm, transformer)] == [False, True]
