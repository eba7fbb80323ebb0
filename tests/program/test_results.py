"""Reports and exports."""

import json
import re
import shutil
from html.parser import HTMLParser

import ctranslate2
import h5py
import numpy as np
import pytest
import sentencepiece
from harness import (
    ROOT,
    TINY_TRANSFORMER,
    checkpoints,
    convoy,
    convoy_json,
    events,
    generate,
    held_out,
    refusal,
    write_lines,
)
from safetensors.numpy import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_the_report_stands_alone_and_keeps_users_text_as_text(lstm, tmp_path):
    hostile = '<script>alert("x")</script> & <img src=x>'
    pairs, run = write_lines(tmp_path / "p.tsv", [f"{hostile}\t{hostile}"]), tmp_path / "<b>run"
    convoy(
        "prepare",
        "--tokenizer",
        "word",
        "--train",
        pairs,
        "--valid",
        pairs,
        "--no-drop-overlap",
        "--out",
        tmp_path / "corpus",
    )
    for updates in (2, 4):
        convoy("train", "--corpus", tmp_path / "corpus", "--run", run, *TINY_TRANSFORMER, "--max-updates", updates)
    assert hostile in Page(run / "report.html").text  # training wrote it
    convoy("report", run, lstm)
    page = Page(run / "report.html")
    assert not any(
        tag in ("script", "img", "link") or {"src", "href"} & set(attributes) for tag, attributes in page.tags
    )
    classes = " ".join(attributes.get("class", "") for _, attributes in page.tags)
    assert all(name in classes for name in ("run0 valid", "run1 train", "restart", "diagram", "attention"))
    assert str(run) in page.text and f"{convoy_json('inspect', run)['parameters']:,} parameters" in page.text
    assert "is not a run" in refusal("report", tmp_path)


def test_tensorboard_reads_each_update_once_after_a_fall_back(train, tmp_path):
    run = tmp_path / "run"
    train += ["--log-every", 1, "--save-every", 4, "--max-updates", 7]
    convoy(*train)
    shutil.rmtree(checkpoints(run)[-1])
    convoy(*train)
    board = EventAccumulator(str(run / "tensorboard")).Reload()
    for kind, name in (("train", "loss"), ("valid", "chrf")):
        expected = [(event["update"], pytest.approx(event[name])) for event in events(run, kind)]
        assert [(scalar.step, scalar.value) for scalar in board.Scalars(f"{kind}/{name}")] == expected


def test_inspect_lists_layers_checkpoints_and_pairs(lstm, corpus):
    facts = convoy_json("inspect", lstm)
    assert sum(layer["parameters"] for layer in facts["layers"].values()) == facts["parameters"]
    assert facts["best_scores"]["loss"]["value"] == min(event["loss"] for event in events(lstm, "valid"))
    assert re.search(r"encoder.0.recurrent +shape: \[96; 24\]", convoy("inspect", lstm).stdout)
    assert "train: 1,600" in convoy("inspect", corpus).stdout


def test_safetensors_holds_every_weight(lstm, tmp_path):
    convoy("export", checkpoints(lstm)[-1], "--format", "safetensors", "--out", tmp_path / "out")
    exported = load_file(tmp_path / "out/model.safetensors")
    with h5py.File(checkpoints(lstm)[-1] / "model.h5") as ours:
        assert set(exported) == set(ours) and all(np.array_equal(exported[name], ours[name]) for name in ours)
    config = json.loads((tmp_path / "out/config.json").read_text())
    assert [config[key] for key in ("share-embeddings", "eos_token_id", "unk_token_id")] == [False, 0, 1]
    assert "is an LSTM" in refusal("export", lstm, "--format", "ctranslate2", "--out", tmp_path / "other")
    assert "already exists" in refusal("export", lstm, "--format", "safetensors", "--out", tmp_path / "out")


@pytest.mark.parametrize(
    "shape", [[], ["--norm", "post", "--heads", 4, "--no-share-embeddings", "--no-tie-output"]], ids=["pre", "post"]
)
def test_ctranslate2_gives_our_greedy_output(shape, subwords, tmp_path):
    convoy("train", "--corpus", subwords, "--run", tmp_path / "run", *TINY_TRANSFORMER, *shape, "--max-updates", 200)
    convoy("export", tmp_path / "run", "--format", "ctranslate2", "--out", tmp_path / "out")
    sources = list(next(held_out(subwords)))
    pieces = sentencepiece.SentencePieceProcessor(str(tmp_path / "out/tokenizer.model"))
    translator = ctranslate2.Translator(str(tmp_path / "out"), compute_type="float32", intra_threads=1)
    results = translator.translate_batch(pieces.encode(sources, out_type=str), beam_size=1)
    ours = convoy("generate", tmp_path / "run", "--beam", 1, stdin="\n".join(sources)).stdout.splitlines()
    assert [pieces.decode(result.hypotheses[0]) for result in results] == ours
    assert len(set(ours)) > 20


@pytest.mark.parametrize(
    "text_options",
    [
        [],
        ["--tokenizer", "word", "--vocab-size", 60, "--lowercase", "--punctuation", "separate"],
        ["--no-joint-vocab", "--punctuation", "delete-ascii", "--delete-digits"],
    ],
    ids=["subwords", "words", "two-vocabularies"],
)
def test_the_documented_ctranslate2_program_gives_our_output(text_options, pairs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    greedy = write_lines(tmp_path / "greedy.toml", ["[generate]", "beam = 1"])
    convoy("prepare", "--recipe", greedy, "--train", pairs, *text_options, "--out", "corpus")
    convoy("train", "--corpus", "corpus", "--run", "run", *TINY_TRANSFORMER, "--max-updates", 200)
    convoy("export", "run", "--format", "ctranslate2", "--out", "exported")
    program = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/exporting.md").read_text(), re.DOTALL)[1], program)
    sources = [line.split("\t")[0] for line in pairs.read_text().splitlines()[:40]]
    sources += ["\ufeffWE  need\u00a0the 2 cafe\u0301s,\tnow!", "zzz qqq"]
    assert [program["translate"](source) for source in sources] == generate("run", sources)
