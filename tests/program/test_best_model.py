"""Which checkpoint RUN means, and which ones are kept and averaged."""

import re
import shutil
import signal
import subprocess

import h5py
import pytest
from harness import (
    ENDLESS,
    checkpoints,
    command,
    convoy,
    convoy_json,
    events,
    needs_namespaces,
    outcome,
    read_status,
    refusal,
    running,
    wait_for_updates,
    weights,
)


def get_served_update(run, tmp_path):
    shutil.rmtree(tmp_path / "exported", ignore_errors=True)
    result = convoy("export", run, "--format", "safetensors", "--out", tmp_path / "exported")
    return int(re.search(r"update-(\d+) for", result.stdout)[1]), result.stderr


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_serves_the_best_checkpoint_in_its_log_and_resumes_exactly(stop, train, tmp_path):
    run = tmp_path / "run"
    train += ["--eval-every", 300, "--max-updates", 700, "--best-by", "loss"]
    with running(command(*train)) as process:
        next(line for line in process.stderr if "valid at update 600" in line)
        process.send_signal(stop)
        outcome(process)
    assert [event["update"] for event in events(run, "valid")] == [300]
    update, log = get_served_update(run, tmp_path)
    assert update == convoy_json("inspect", run)["best"] == 600 and "best checkpoint by loss" in log
    convoy(*train)
    convoy(*train, "--run", tmp_path / "whole")
    assert (weights(run), events(run)) == (weights(tmp_path / "whole"), events(tmp_path / "whole"))


@pytest.mark.parametrize(
    "damage", [shutil.rmtree, lambda path: (path / "model.h5").write_text("x")], ids=["deleted", "corrupt"]
)
def test_a_lost_best_checkpoint_is_named_with_its_substitute(damage, train, tmp_path):
    run = tmp_path / "run"
    convoy(*train, "--eval-every", 20, "--max-updates", 60, "--best-by", "loss")
    assert get_served_update(run, tmp_path)[0] == 60
    damage(checkpoints(run)[-1])
    update, log = get_served_update(run, tmp_path)
    assert update == 40 and re.search(r"warning: the best checkpoint .*update-00000060.* now means update 40", log)


def test_a_new_run_chooses_by_chrf(lstm, tmp_path):
    expected = max((event["chrf"], event["update"]) for event in events(lstm, "valid"))[1]
    update, log = get_served_update(lstm, tmp_path)
    assert update == expected and "by chrf" in log


@pytest.mark.parametrize("flags", [["--lr", 0, "--warmup", 40], ["--lr", 0.0002, "--best-by", "bleu"]])
def test_early_stopping_waits_for_the_warm_up_and_for_a_score(flags, train, tmp_path):
    result = convoy(*train, *flags, "--eval-every", 2, "--patience", 2, "--max-updates", 16)
    assert "by --max-updates" in result.stdout
    assert [event["bleu"] for event in events(tmp_path / "run", "valid")] == [0] * 8


@pytest.mark.parametrize("lr", [1e38, 100], ids=["overflow", "finite"])
def test_a_diverged_run_goes_back_to_its_last_good_checkpoint(lr, train, pairs, tmp_path):
    run, corpus = tmp_path / "run", tmp_path / "corpus"
    # Without validation, the good checkpoint is not kept for being the best.
    convoy("prepare", "--recipe", "spanish-lstm", "--train", pairs, "--valid-share", 0, "--out", corpus)
    train += ["--corpus", corpus, "--save-every", 1, "--keep", 1, "--log-every", 1]
    convoy(*train, "--max-updates", 5)
    message = refusal(*train, "--lr", lr, "--max-updates", 40, status=1)
    assert "diverged" in message and f"{run}/checkpoints/update-00000005: resume with a lower --lr" in message
    assert (read_status(run)["state"], read_status(run)["checkpoint"]) == ("failed", 5)
    convoy(*train, "--max-updates", 40)
    convoy(*train, "--max-updates", 40, "--run", tmp_path / "whole")
    assert (weights(run), events(run, "train")) == (weights(tmp_path / "whole"), events(tmp_path / "whole", "train"))


def test_a_run_that_diverges_at_once_can_start_again(train, tmp_path):
    train += ["--save-every", 1, "--log-every", 1, "--max-updates", 5]
    assert "starts afresh" in refusal(*train, "--lr", 1e30, status=1, ranks=2)
    assert not checkpoints(tmp_path / "run")
    assert "Starting" in convoy(*train).stderr


def test_the_logged_gradient_norm_is_that_of_adams_first_moment(train, tmp_path):
    convoy(*train, "--max-updates", 1, "--clip-norm", 0, "--beta1", 0)
    with h5py.File(checkpoints(tmp_path / "run")[-1] / "optimizer.h5") as file:
        squares = sum((file[name][:] ** 2).sum() for name in file if name.startswith("first_moment."))
    assert events(tmp_path / "run", "train")[0]["gradient_norm"] == pytest.approx(squares**0.5, rel=1e-4)


def test_average_takes_the_last_checkpoints_without_an_old_best(train, tmp_path):
    run, average = tmp_path / "run", ["average", "--out", tmp_path / "mean"]
    convoy(*train, "--max-updates", 20, "--best-by", "loss")
    convoy(*train, "--max-updates", 30, "--lr", 0.3, "--save-every", 1, "--keep", 2)
    assert convoy_json("inspect", run)["checkpoints"] == [20, 29, 30]
    assert "give --last 2" in refusal(*average, run, "--last", 3)
    assert "--last has no effect" in refusal(*average, checkpoints(run)[0], "--last", 1)
    assert "updates 29, 30." in convoy(*average, run, "--last", 2).stdout


def test_average_accepts_a_fine_tuned_model_but_not_an_unrelated_one(train, lstm, corpus, tmp_path):
    convoy(*train, "--max-updates", 1, "--seed", 2)
    assert "unrelated" in refusal("average", lstm, tmp_path / "run", "--out", tmp_path / "mean")
    convoy("average", lstm, tmp_path / "run", "--allow-unrelated", "--out", tmp_path / "forced")
    convoy("train", "--corpus", corpus, "--run", tmp_path / "tuned", "--init-from", lstm, "--max-updates", 1)
    convoy("average", lstm, tmp_path / "tuned", "--out", tmp_path / "mean")


def test_average_and_export_work_on_a_run_that_is_pruning(train, tmp_path):
    run = tmp_path / "run"
    with running(command(*train, *ENDLESS, "--log-every", 50, "--save-every", 1, "--keep", 2, "--eval-every", 10**6)):
        wait_for_updates(run)
        for index in range(10):
            convoy("average", run, "--last", 2, "--out", tmp_path / f"mean-{index}")
            assert "warning" not in get_served_update(run, tmp_path)[1]


@needs_namespaces("--mount")
def test_a_checkpoint_that_cannot_be_pruned_does_not_end_the_run(train, tmp_path):
    convoy(*train, "--max-updates", 2, "--save-every", 1)
    busy = checkpoints(tmp_path / "run")[0]
    script = f'mount --bind {busy} {busy} && "$@"'
    words = ["unshare", "--mount", "sh", "-c", script, "-", *command(*train, "--max-updates", 9)]
    result = subprocess.run(words, capture_output=True, text=True)
    assert result.returncode == 0 and f"{busy} cannot be pruned" in result.stderr
