"""The whole program on a GPU, real or software. tests/ops has each kernel's own test."""

import re

import pytest
from harness import (
    ON_SOFTWARE_GPU,
    convoy,
    convoy_json,
    events,
    held_out,
    losses,
    needs_gpu,
    refusal,
    weights,
    write_lines,
)

pytestmark = needs_gpu

# The software GPU takes about a second for an update of 100 tokens, so it gets small models and few updates.
if ON_SOFTWARE_GPU:
    UPDATES, RESUMED_AT, RANK_UPDATES, LOG_EVERY, PASS_TOKENS = 4, 3, 2, 1, 12
    LSTM = ["--width", 16, "--embedding", 16, "--batch-sentences", 6]
    TRANSFORMER = ["--encoder-layers", 1, "--decoder-layers", 1, "--batch-sentences", 4, "--warmup", 2]
    MODELS = {
        "spanish-lstm": LSTM,
        "title-ludwig": LSTM,
        "title-pointer": LSTM,
        "lstm-attention": [*LSTM, "--encoder-layers", 1, "--warmup", 0],
        "transformer-tiny": [*TRANSFORMER, "--width", 30, "--heads", 2, "--feed-forward", 21],
    }
    HELD_OUT, REFERENCE_DEVICE, TOLERANCE = ["--held-out-limit", 2], "cpu", {"abs": 0.05}
else:
    UPDATES, RESUMED_AT, RANK_UPDATES, LOG_EVERY, PASS_TOKENS = 200, 77, 40, 20, 100
    MODELS = {
        "spanish-lstm": [],
        "title-ludwig": [],
        "title-pointer": [],
        "lstm-attention": ["--batch-tokens", 1000],
        "transformer-tiny": ["--batch-tokens", 1000, "--warmup", 400],
        "transformer-small": ["--batch-tokens", 1000, "--width", 150, "--heads", 3, "--feed-forward", 301],
    }
    HELD_OUT, REFERENCE_DEVICE, TOLERANCE = [], "cuda", {"rel": 0.01, "abs": 0.01}


@pytest.fixture(params=MODELS)
def train(request, pairs, tmp_path):
    convoy("prepare", "--recipe", request.param, "--train", pairs, *HELD_OUT, "--out", tmp_path / "corpus")

    def run(name, updates, *options, ranks=None, device="cuda"):
        paths = ["--corpus", tmp_path / "corpus", "--run", tmp_path / name]
        limits = ["--max-updates", updates, "--max-epochs", 0, "--patience", 0]
        intervals = ["--log-every", LOG_EVERY, "--eval-every", 100]
        model = MODELS[request.param]
        log = convoy("train", *paths, *model, *limits, *intervals, "--device", device, *options, ranks=ranks).stderr
        slow = [line for line in log.splitlines() if "LibTorch form" in line and "no copying" not in line]
        assert not slow or "fp32" in options
        return tmp_path / name

    return run


def test_kernels_follow_fp32_and_resume_bit_for_bit(train):
    whole = train("whole", UPDATES)
    reference = train("fp32", UPDATES, "--precision", "fp32", device=REFERENCE_DEVICE)
    assert losses(whole) == pytest.approx(losses(reference), **TOLERANCE)
    train("resumed", RESUMED_AT)
    resumed = train("resumed", UPDATES)
    assert weights(resumed) == weights(whole) and events(resumed, "train") == events(whole, "train")


@pytest.mark.parametrize("ranks", [2] if ON_SOFTWARE_GPU else [2, 4])
def test_ranks_over_nccl_and_accumulation_agree_with_one_and_resume_bit_for_bit(ranks, train):
    accumulating = ["--pass-tokens", PASS_TOKENS]
    divided = train("divided", RANK_UPDATES, *accumulating, ranks=ranks)
    expected = losses(train("whole", RANK_UPDATES, device=REFERENCE_DEVICE))
    assert losses(divided) == pytest.approx(expected, **(TOLERANCE if ON_SOFTWARE_GPU else {"rel": 0.01}))
    train("resumed", RANK_UPDATES // 2, *accumulating, ranks=ranks)
    assert weights(train("resumed", RANK_UPDATES, *accumulating, ranks=ranks)) == weights(divided)


def test_search_agrees_with_the_cpus(transformer, subwords):
    sources = next(held_out(subwords))[: 10 if ON_SOFTWARE_GPU else 40]
    text = "\n".join(sources)
    expected = convoy("generate", transformer, stdin=text).stdout
    assert convoy("generate", transformer, "--device", "cuda", "--precision", "fp32", stdin=text).stdout == expected
    rounded = convoy("generate", transformer, "--device", "cuda", stdin=text).stdout
    assert sum(a == b for a, b in zip(rounded.splitlines(), expected.splitlines())) >= 0.9 * len(sources)


def test_ranks_share_a_gpu_only_if_asked(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    assert "--share-gpu" in refusal("doctor", "--device", "cuda", "--no-share-gpu", ranks=2)


def test_walk_through_stops_and_resumes_on_two_ranks(pairs, tmp_path):
    corpus, on_gpu = tmp_path / "corpus", ["--device", "auto"]
    convoy("prepare", "--recipe", "spanish-lstm", "--train", pairs, *HELD_OUT, "--out", corpus)
    arguments = [
        "train",
        "--corpus",
        corpus,
        *MODELS["spanish-lstm"],
        "--max-updates",
        UPDATES,
        "--log-every",
        1,
        *on_gpu,
    ]
    convoy(*arguments, "--run", tmp_path / "whole", ranks=2)

    run = tmp_path / "run"
    convoy(*arguments, "--run", run, "--max-updates", 1, ranks=2)
    stopped = convoy(*arguments, "--run", run, "--time-limit", "0.001", ranks=2, status=75)
    assert "Stopped by the time limit" in stopped.stdout
    log = convoy(*arguments, "--run", run, ranks=2).stderr
    assert re.search(r"Resuming .* 2 ranks, each with .* in bf16", log)
    assert losses(run) == losses(tmp_path / "whole")

    on_cpu, scores = (convoy_json("evaluate", run, "--corpus", corpus, *device) for device in ([], on_gpu))
    assert scores["loss"] == pytest.approx(on_cpu["loss"], abs=0.05)
    source = write_lines(tmp_path / "source.txt", ["The boy eats the apple."])
    outputs = convoy("generate", run, "--input", source, "--beam", 10, "--n-best", 5, *on_gpu).stdout
    assert [line.split(" ||| ")[0] for line in outputs.splitlines()] == ["0"] * 5
