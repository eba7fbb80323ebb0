"""Memory and graphs of full-sized models, on the software GPU with no values computed."""

import json
import random

import pytest
from harness import ON_SOFTWARE_GPU, convoy, refusal, write_lines

pytestmark = pytest.mark.skipif(
    not ON_SOFTWARE_GPU, reason="it reads the counts of the software GPU; use ./dev simulate"
)

NO_HELD_OUT = ["--valid-share", 0, "--test-share", 0]


@pytest.fixture
def read_statistics(monkeypatch, tmp_path):
    monkeypatch.setenv("CONVOY_SIMULATE_VALUES", "0")
    monkeypatch.setenv("CONVOY_SIMULATE_STATISTICS", str(tmp_path / "statistics.json"))
    return lambda: json.loads((tmp_path / "statistics.json").read_text())


@pytest.fixture(scope="module")
def news(home):
    """Generated words, with the lengths and the vocabulary of news."""
    generator, words = random.Random(1), [f"w{i}" for i in range(32_000)]

    def make_pair():
        length = generator.lognormvariate(3.2, 0.55)
        lengths = (min(127, max(1, round(length * generator.lognormvariate(0, 0.1)))) for _ in range(2))
        return "\t".join(" ".join(generator.choices(words, k=count)) for count in lengths)

    pairs = write_lines(home / "news.tsv", [make_pair() for _ in range(30_000)])
    convoy(
        "prepare", "--train", pairs, "--tokenizer", "word", "--vocab-size", 32_000, *NO_HELD_OUT, "--out", home / "news"
    )
    return home / "news"


@pytest.fixture
def patents(data, tmp_path):
    files = ["--train", data / "patents/train.jsonl.gz", "--columns", "text,title"]
    convoy("prepare", *files, "--vocab-size", 16_000, *NO_HELD_OUT, "--out", tmp_path / "patents")
    return tmp_path / "patents"


def make_train_arguments(corpus, run, recipe, updates):
    return ["train", "--corpus", corpus, "--run", run, "--recipe", recipe, "--max-updates", updates, "--device", "cuda"]


@pytest.mark.parametrize(
    ("corpus_name", "recipe", "gpu", "options"),
    [
        ("news", "transformer-big", "a100", []),
        ("news", "transformer-base", "h100", ["--pass-tokens", 18_000]),  # a large remainder, then a larger micro-batch
        ("news", "lstm-attention", "h100", []),  # padded, with many short sentences beside a long one
        ("patents", "transformer-big", "a100", []),
        ("patents", "transformer-base", "h100", []),
    ],
)
def test_memory_and_graph_count_stay_bounded(
    corpus_name, recipe, gpu, options, read_statistics, request, monkeypatch, tmp_path
):
    monkeypatch.setenv("CONVOY_SIMULATE_GPU", gpu)
    convoy(*make_train_arguments(request.getfixturevalue(corpus_name), tmp_path / "run", recipe, 2000), *options)
    statistics = read_statistics()
    assert statistics["graph_launch_count"] >= 2000
    assert statistics["last_replay_bytes"] <= 1.05 * statistics["dry_step_bytes"]
    assert statistics["peak_graph_count"] <= 64
    has_most_shapes = (corpus_name, recipe) == ("patents", "transformer-base")  # it captures 101
    assert statistics["capture_count"] <= (105 if has_most_shapes else 100)
    extra_capture_count = statistics["capture_count"] - 64
    assert extra_capture_count <= 0.01 * statistics["graph_launch_count"], "evicted graphs must seldom be needed again"


def test_ranks_leave_room_for_nccl_on_a_small_gpu(news, read_statistics, monkeypatch, tmp_path):
    monkeypatch.setenv("CONVOY_SIMULATE_MEMORY_MB", "5000")
    convoy(*make_train_arguments(news, tmp_path / "run", "transformer-base", 20), "--save-every", 10, ranks=2)
    assert read_statistics()["graph_launch_count"] > 20, "updates must have been split into micro-batches"


def test_advice_for_too_little_memory_can_be_followed(news, read_statistics, monkeypatch, tmp_path):
    arguments = make_train_arguments(news, tmp_path / "run", "transformer-small", 1)
    monkeypatch.setenv("CONVOY_SIMULATE_MEMORY_MB", "1800")
    assert "use a smaller model" in refusal(*arguments, status=1)
    convoy(*arguments, "--encoder-layers", 1, "--decoder-layers", 1)

    resuming = [*arguments, "--encoder-layers", 1, "--decoder-layers", 1, "--max-updates", 2]
    monkeypatch.setenv("CONVOY_SIMULATE_MEMORY_MB", "900")
    advice = refusal(*resuming, status=1)
    assert "resume on a GPU with more" in advice and "smaller model" not in advice
    monkeypatch.setenv("CONVOY_SIMULATE_MEMORY_MB", "4000")
    assert "Resuming from update 1" in convoy(*resuming).stderr
    assert read_statistics()["graph_launch_count"] >= 1
    on_cpu = convoy(*resuming, "--max-updates", 3, "--batch-tokens", 64, "--device", "cpu").stderr
    assert "Resuming from update 2" in on_cpu and "CPU thread" in on_cpu


@pytest.mark.parametrize("search", [["--beam", 200], ["--sample", "--top-p", 0.9], ["--no-repeat-ngram", 2]])
def test_search_fits_a_small_gpu(search, news, read_statistics, monkeypatch, tmp_path):
    convoy(*make_train_arguments(news, tmp_path / "run", "transformer-small", 1))
    sources = [line.split("\t")[0] for line in (news.parent / "news.tsv").read_text().splitlines()]
    file = write_lines(tmp_path / "sources.txt", sources[: 100 if "--beam" in search else 3000])
    monkeypatch.setenv("CONVOY_SIMULATE_MEMORY_MB", "4000")
    convoy("generate", tmp_path / "run", "--input", file, *search, "--max-length", 20, "--device", "cuda")
    assert read_statistics()["peak_bytes"] < 2e9
