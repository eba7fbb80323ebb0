import random
import shutil
import time

import pytest
from harness import (
    FIXTURES,
    checkpoints,
    command,
    contents,
    convoy,
    convoy_json,
    events,
    generate,
    losses,
    refusal,
    running,
    weights,
)


def test_kills_at_fifty_random_moments_change_nothing(train, tmp_path):
    train += ["--max-updates", 1500, "--patience", 0, "--save-every", 4, "--eval-every", 30, "--log-every", 3]
    run, rng = tmp_path / "run", random.Random(1)
    convoy(*train, "--run", tmp_path / "whole")
    for _ in range(50):
        with running(command(*train)) as process:
            # Some way into the log, whatever the machine's speed, and then at any point of an update or a save.
            for _ in range(rng.randrange(1, 8)):
                process.stderr.readline()
            time.sleep(rng.uniform(0, 0.01))
            assert process.poll() is None
    assert checkpoints(run), "no attempt got as far as a save"
    convoy(*train)
    assert weights(run) == weights(tmp_path / "whole")
    assert events(run) == events(tmp_path / "whole")
    assert (run / "samples.jsonl").read_text() == (tmp_path / "whole/samples.jsonl").read_text()
    assert {path.name[:7] for path in (run / "checkpoints").iterdir()} == {"update-"}


def test_two_ranks_resume_mid_epoch_with_their_patience(train, tmp_path):
    train += ["--lr", 0.5, "--eval-every", 5, "--patience", 4, "--log-every", 3]
    convoy(*train, "--run", tmp_path / "whole", ranks=2)
    last = convoy_json("inspect", tmp_path / "whole")["update"]
    convoy(*train, "--max-updates", last - 7, ranks=2)
    convoy(*train, "--max-updates", 0, ranks=2)
    assert weights(tmp_path / "run") == weights(tmp_path / "whole")
    assert events(tmp_path / "run", "train") == events(tmp_path / "whole", "train")
    scheduled = [event for event in events(tmp_path / "run", "valid") if event["update"] != last - 7]
    assert scheduled == events(tmp_path / "whole", "valid")


def test_a_run_moves_between_numbers_of_ranks(train, tmp_path):
    train += ["--max-epochs", 1, "--log-every", 1]
    convoy(*train, "--run", tmp_path / "whole")
    for ranks, updates in ((2, 11), (1, 23), (3, 36), (4, 0)):
        convoy(*train, "--max-updates", updates, ranks=ranks)
    assert losses(tmp_path / "run") == pytest.approx(losses(tmp_path / "whole"), abs=1e-3)


def test_another_batch_size_still_sees_each_pair_once(train, corpus, tmp_path):
    convoy(*train, "--max-updates", 11, ranks=2)
    by_tokens = [word for word in train if word not in ("--batch-sentences", 32)]
    log = convoy(*by_tokens, "--batch-tokens", 500, "--max-epochs", 1, "--max-updates", 0).stderr
    assert "--batch-tokens changes from 0 to 500" in log
    trained = events(tmp_path / "run", "train")
    assert sum(event["sentences"] for event in trained) == 1600
    assert sum(event["tokens"] for event in trained) == convoy_json("inspect", corpus)["tokens"]["target"] + 1600


def test_what_cannot_change_is_refused_by_name_and_a_finished_run_says_so(train, subwords, pairs, tmp_path):
    train += ["--max-updates", 3]
    convoy(*train)
    before = contents(tmp_path / "run")
    assert "--width changes from 24 to 32" in refusal(*train, "--width", 32)
    assert "--seed" in refusal(*train, "--seed", 2)
    assert "tokenizer differs" in refusal(*train, "--corpus", subwords, "--recipe", "spanish-lstm")
    convoy("prepare", "--recipe", "spanish-lstm", "--train", pairs, "--shards", 5, "--out", tmp_path / "other")
    assert "is not the corpus" in refusal(*train, "--corpus", tmp_path / "other")
    assert "had already finished" in convoy(*train).stdout
    assert contents(tmp_path / "run") == before


def zero_the_middle(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 512] = bytes(512)
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("model.h5", lambda path: path.write_bytes(path.read_bytes()[:999])),
        ("optimizer.h5", zero_the_middle),
        ("tokenizer.json", lambda path: path.unlink()),
        ("manifest.json", lambda path: path.write_text("{")),
    ],
    ids=["truncated", "zeroed", "missing", "manifest"],
)
def test_a_damaged_checkpoint_is_set_aside_for_the_one_before(name, damage, train, tmp_path):
    train += ["--max-updates", 12, "--save-every", 4, "--log-every", 1]
    run = tmp_path / "run"
    convoy(*train)
    expected = weights(run), events(run)
    damaged = checkpoints(run)[-1] / name
    damage(damaged)
    log = convoy(*train).stderr
    assert str(damaged) in log and "from update 8" in log
    assert (weights(run), events(run)) == expected
    assert (run / "checkpoints/damaged-update-00000012").is_dir()


def test_with_no_sound_checkpoint_nothing_starts_afresh(train, tmp_path):
    convoy(*train, "--max-updates", 8, "--save-every", 4)
    for checkpoint in checkpoints(tmp_path / "run"):
        zero_the_middle(checkpoint / "model.h5")
    before = contents(tmp_path / "run")
    assert "no checkpoint" in refusal(*train)
    assert contents(tmp_path / "run") == before


def test_a_damaged_shard_is_named_before_any_training(train, corpus, tmp_path):
    copy = shutil.copytree(corpus, tmp_path / "corpus")
    zero_the_middle(copy / "train-00003.h5")
    message = refusal(*train, "--corpus", copy, ranks=2)
    assert "rank 1" in message and "train-00003.h5 is damaged" in message
    assert not events(tmp_path / "run")


@pytest.mark.parametrize("names_recipe", [False, True])
@pytest.mark.parametrize("name", ["version-1/lstm", "version-1/transformer", "version-2/transformer"])
def test_each_format_version_still_opens_and_resumes(name, names_recipe, tmp_path):
    stored = shutil.copytree(FIXTURES / name, tmp_path / "stored")
    corpus, run = stored / "corpus", stored / "run"
    (recorded,) = events(run, "valid")
    scores = convoy_json("evaluate", run, "--corpus", corpus)
    assert (scores["loss"], scores["chrf"]) == pytest.approx((recorded["loss"], recorded["chrf"]), rel=1e-4)
    recipe = ["--recipe", run / "recipe.toml"] if names_recipe else []
    convoy("train", *recipe, "--corpus", corpus, "--run", run, "--max-updates", 40)
    assert losses(run) == pytest.approx([float(line) for line in (stored / "losses.txt").read_text().split()], abs=1e-3)


@pytest.mark.parametrize("name", ["lstm", "transformer"])
def test_a_version_1_tokenizer_is_stored_again_unchanged(name, pairs, tmp_path):
    stored = FIXTURES / "version-1" / name
    convoy("prepare", "--train", pairs, "--tokenizer-from", stored / "run", "--out", tmp_path / "corpus")
    assert (tmp_path / "corpus/tokenizer.json").read_bytes() == (stored / "corpus/tokenizer.json").read_bytes()


def test_a_version_1_model_searches_as_it_did():
    run, lines = FIXTURES / "version-1/transformer/run", ["12 34", "We need it. We sell it.", "a"]
    limits = "--min-length", 25
    old_behaviour = "--no-copy-untranslatable", "--no-split-sentences", "--length-ratio", 3
    assert generate(run, lines, *limits) == generate(run, lines, *limits, *old_behaviour)
