"""No command loses a user's file, a run's history or a part of its own output."""

import shutil
import signal
import subprocess
import time

import pytest
from harness import (
    ENDLESS,
    ROOT,
    checkpoints,
    command,
    contents,
    convoy,
    convoy_json,
    events,
    generate,
    needs_namespaces,
    outcome,
    read_status,
    refusal,
    running,
    wait_for_updates,
    wait_until,
    weights,
    write_lines,
)


@pytest.mark.parametrize(
    "name", ["report.html", "samples.jsonl", "starts.jsonl", "status.json", "lease", "STOP", "checkpoints/mine.pt"]
)
def test_train_overwrites_nothing_in_a_directory_that_is_not_a_run(name, train, tmp_path):
    (tmp_path / "run" / name).parent.mkdir(parents=True)
    (tmp_path / "run" / name).write_text("mine")
    assert "something other than a run" in refusal(*train)
    assert list(contents(tmp_path / "run").values()) == [b"mine"]


@pytest.mark.parametrize("pattern", ["checkpoints", "checkpoints/*"])
def test_a_run_without_its_checkpoints_keeps_its_history(pattern, train, lstm, tmp_path):
    run = shutil.copytree(lstm, tmp_path / "run")
    for path in list(run.glob(pattern)):
        shutil.rmtree(path)
    before = contents(run)
    assert "has a history but no checkpoint" in refusal(*train)
    assert contents(run) == before


def test_a_copy_of_a_live_run_resumes_even_after_moving_and_touching(train, corpus, tmp_path):
    with running(command(*train, *ENDLESS, "--save-every", 5)) as process:
        wait_until(lambda: len(checkpoints(tmp_path / "run")) > 1)
        process.send_signal(signal.SIGSTOP)
        time.sleep(0.1)
        assert read_status(tmp_path / "run")["state"] == "running"
        moved = shutil.copytree(tmp_path / "run", tmp_path / "copy").rename(tmp_path / "moved")
        touched = shutil.copytree(corpus, tmp_path / "corpus", copy_function=shutil.copy)
        update = convoy_json("inspect", moved)["update"] + 1
        status = convoy_json("train", "--corpus", touched, "--run", moved, "--max-updates", update)
    assert (
        status
        == read_status(moved)
        == {"state": "finished", "reason": "max-updates", "update": update, "checkpoint": update}
    )


def test_overwriting_a_corpus_in_use_is_an_error_and_touching_it_is_not(train, corpus, pairs, tmp_path):
    run, copy = tmp_path / "run", shutil.copytree(corpus, tmp_path / "corpus")
    convoy("prepare", "--recipe", "spanish-lstm", "--train", pairs, "--columns", "2,1", "--out", tmp_path / "other")
    train += [*ENDLESS, "--save-every", 20, "--eval-every", 10**6]
    with running(command(*train, "--corpus", copy)) as process:
        wait_for_updates(run)
        for path in copy.iterdir():
            path.touch()
        event_count = len(events(run))
        wait_until(lambda: len(events(run)) > event_count + 40)
        shutil.copy2(tmp_path / "other/lengths.h5", copy)
        status, log = outcome(process)
    assert status == 2 and "lengths.h5 was changed" in log
    update = convoy_json("inspect", run)["update"] + 1
    for name in ("run", "whole"):
        convoy(*train, "--run", tmp_path / name, "--max-updates", update)
    assert weights(run) == weights(tmp_path / "whole")


@pytest.mark.parametrize("name", ["prepare", "average", "export"])
def test_an_empty_output_directory_is_kept_with_its_permissions(name, pairs, lstm, tmp_path):
    arguments = {"prepare": ["--train", pairs], "average": [lstm], "export": [lstm, "--format", "safetensors"]}[name]
    tmp_path.chmod(0o700)
    before = tmp_path.stat()
    convoy(name, *arguments, "--out", ".", cwd=tmp_path)
    assert (tmp_path.stat().st_ino, tmp_path.stat().st_mode) == (before.st_ino, before.st_mode)
    assert (tmp_path / "tokenizer.json").exists() and not list(tmp_path.glob(".*"))


def test_every_command_checks_its_output_before_it_loads_the_model(corpus, tmp_path):
    unwritable, missing = "/proc/nowhere/out", tmp_path / "missing"
    assert "cannot write" in refusal("generate", missing, "--output", unwritable)
    assert "cannot write" in refusal("evaluate", missing, "--corpus", corpus, "--details", unwritable)
    assert "cannot write" in refusal("discriminate", missing, "--corpus", corpus, "--out", unwritable)
    assert "cannot create" in refusal("average", missing, "--out", unwritable, status=1)
    assert "cannot create" in refusal("export", missing, "--format", "safetensors", "--out", unwritable, status=1)


@pytest.mark.parametrize(("ranks", "encoding"), [(None, []), (2, []), (None, ["--encoding", "ascii"])])
def test_the_lines_before_an_invalid_one_are_written(ranks, encoding, lstm, tmp_path):
    (tmp_path / "in").write_bytes(b"we need the hat\nthe cat\n\xff\nwe\n")
    arguments = "generate", lstm, "--input", tmp_path / "in", "--output", tmp_path / "out", *encoding
    assert "line 3" in refusal(*arguments, ranks=ranks)
    assert (tmp_path / "out").read_text().splitlines() == generate(lstm, ["we need the hat", "the cat"])
    assert "already exists" in refusal(*arguments, ranks=ranks)


@needs_namespaces("--mount")
@pytest.mark.parametrize("destination", ["--output disk/out", ">disk/out", ">/dev/full"])
def test_a_full_disk_under_mpirun_is_a_failure(destination, lstm, tmp_path):
    lines = write_lines(tmp_path / "in", ["we need the hat"] * 2000)
    (tmp_path / "disk").mkdir()
    script = f'mount -t tmpfs -o size=4k none disk && "$@" {destination}'
    words = ["unshare", "--mount", "sh", "-c", script, "-", *command("generate", lstm, "--input", lines, ranks=2)]
    result = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 1 and "convoy: " in result.stderr


def test_mpirun_can_write_the_output_to_a_file_and_run_a_single_rank_command(lstm, corpus, tmp_path):
    with (tmp_path / "out").open("w") as output:
        subprocess.run(command("generate", lstm, ranks=2), input=b"we\nthe cat\n", stdout=output, check=True)
    assert (tmp_path / "out").read_text().splitlines() == generate(lstm, ["we", "the cat"])
    evaluate = "evaluate", lstm, "--corpus", corpus
    assert convoy_json(*evaluate, ranks=2) == convoy_json(*evaluate)


@needs_namespaces("--net", "--mount")
def test_standard_streams_are_rejected_when_rank_zero_is_on_another_host(lstm, tmp_path):
    def run_remotely(*options):
        words = [
            ROOT / "tests/rigs/two-hosts.sh",
            tmp_path,
            "--map-by",
            "node:nolocal",
            "-np",
            "1",
            *command("generate", lstm, *options),
        ]
        return subprocess.run(words, input="we\n", capture_output=True, text=True)

    result = run_remotely()
    assert result.returncode == 2 and "give --input and --output" in result.stderr
    assert run_remotely("--input", write_lines(tmp_path / "in", ["we"]), "--output", tmp_path / "out").returncode == 0
    assert (tmp_path / "out").read_text().splitlines() == generate(lstm, ["we"])
