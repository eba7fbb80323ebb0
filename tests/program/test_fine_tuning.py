import itertools

import pytest
from harness import TINY_TRANSFORMER, convoy, convoy_json, events, generate, read_recipe, refusal, weights, write_lines


def write_pairs(path, lamp):
    subjects = {"baker": "Bäcker", "pilot": "Pilot", "doctor": "Arzt", "driver": "Fahrer", "cook": "Koch"}
    verbs = {"sees": "sieht", "buys": "kauft", "paints": "malt", "finds": "findet"}
    objects = {"a lamp": f"eine {lamp}", "a boat": "ein Boot", "the map": "die Karte"}
    triples = itertools.product(subjects.items(), verbs.items(), objects.items())
    return write_lines(path, (f"The {s[0]} {v[0]} {o[0]}.\tDer {s[1]} {v[1]} {o[1]}." for s, v, o in triples))


def test_fine_tuning_with_no_flags_learns_a_new_term(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    convoy("prepare", "--train", write_pairs(tmp_path / "old.tsv", "Lampe"), "--out", "old")
    convoy("train", "--corpus", "old", "--run", "parent", *TINY_TRANSFORMER, "--max-updates", 200, "--eval-every", 200)
    assert generate("parent", ["The baker sees a lamp."]) == ["Der Bäcker sieht eine Lampe."]
    convoy(
        "prepare", "--train", write_pairs(tmp_path / "new.tsv", "Karte"), "--tokenizer-from", "parent", "--out", "new"
    )
    assert "warmup = 5" in convoy("train", "--corpus", "new", "--run", "run", "--init-from", "parent").stderr
    assert generate("run", ["The baker sees a lamp."]) == ["Der Bäcker sieht eine Karte."]


def test_a_result_worse_than_the_initial_model_is_never_served(transformer, subwords, tmp_path):
    run = tmp_path / "run"
    convoy("train", "--corpus", subwords, "--run", run, "--init-from", transformer, "--lr", 0.1, "--max-updates", 6)
    assert [event["update"] for event in events(run, "valid")] == [0, 6]
    for model in (run, transformer):
        convoy("export", model, "--format", "safetensors", "--out", tmp_path / f"{model.name}-export")
    assert len({path.read_bytes() for path in tmp_path.glob("*-export/model.safetensors")}) == 1


def test_the_initial_model_gives_the_shape_and_the_search_but_the_recipe_gives_coverage(corpus, tmp_path):
    parent, run = tmp_path / "parent", tmp_path / "run"
    first = write_lines(
        tmp_path / "first.toml",
        [
            "[train]",
            'architecture = "lstm"',
            "attention = true",
            "width = 8",
            "coverage = 1",
            "[generate]",
            "beam = 2",
            "max-length = 7",
        ],
    )
    convoy("train", "--corpus", corpus, "--run", parent, "--recipe", first, "--max-updates", 1)
    second = write_lines(tmp_path / "second.toml", ["[train]", "width = 64", "coverage = 0.25"])
    convoy("train", "--corpus", corpus, "--run", run, "--recipe", second, "--init-from", parent, "--max-updates", 1)
    settings = read_recipe(run)
    assert [settings["train"][key] for key in ("width", "coverage")] == [8, 0.25]
    assert settings["generate"] == read_recipe(parent)["generate"]


def test_another_tokenizer_or_head_count_is_rejected(transformer, corpus, subwords, tmp_path):
    train = "train", "--run", tmp_path / "run", "--init-from", transformer
    assert f"--tokenizer-from {transformer}" in refusal(*train, "--corpus", corpus)
    assert "--heads 2 does not fit" in refusal(*train, "--corpus", subwords, "--heads", 2)
    assert "--norm post does not fit" in refusal(*train, "--corpus", subwords, "--norm", "post")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("ranks", [None, 2])
def test_fewer_layers_are_logged_and_the_run_resumes_and_repeats_from_its_recipe(
    ranks, transformer, subwords, tmp_path
):
    run, again = tmp_path / "run", tmp_path / "again"
    train = "train", "--corpus", subwords, "--run", run
    log = convoy(*train, "--init-from", transformer, "--decoder-layers", 1, "--max-updates", 1, ranks=ranks).stderr
    assert "1 of 2 decoder layers" in log
    convoy(*train, "--max-updates", 3, ranks=ranks)
    convoy(*train, "--run", again, "--recipe", run / "recipe.toml", ranks=ranks)
    assert weights(again) == weights(run) and convoy_json("inspect", again)["model"]["decoder-layers"] == 1
