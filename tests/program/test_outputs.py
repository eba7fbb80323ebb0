"""Whole translations, and honest accounts of what was cut."""

import itertools
import re

import pytest
import sacrebleu
from harness import (
    TINY_TRANSFORMER,
    candidates,
    convoy,
    convoy_json,
    events,
    generate,
    held_out,
    read_recipe,
    refusal,
    write_lines,
)


def train_on(lines, tmp_path, update_count, *text_options):
    convoy("prepare", "--train", write_lines(tmp_path / "p.tsv", lines), *text_options, "--out", tmp_path / "corpus")
    paths = "--corpus", tmp_path / "corpus", "--run", tmp_path / "run"
    convoy("train", *paths, *TINY_TRANSFORMER, "--max-updates", update_count, "--eval-every", update_count)
    return tmp_path / "run"


@pytest.mark.parametrize("model", ["lstm", "transformer"])
def test_a_paragraph_gives_its_sentences_translations_on_one_line(model, request, subwords):
    run, sources = request.getfixturevalue(model), next(held_out(subwords))[:30]
    outputs = generate(run, sources)
    paragraphs = [" ".join(sources[first : first + 3]) for first in range(0, 30, 3)]
    expected = [" ".join(outputs[first : first + 3]) for first in range(0, 30, 3)]
    assert generate(run, paragraphs) == expected != generate(run, paragraphs, "--no-split-sentences")
    (listed,) = candidates(run, paragraphs[:1], "--n-best", 5)
    scores = [output["score"] for output in listed]
    assert len({output["text"] for output in listed}) == 5 and scores == sorted(scores, reverse=True)
    parts = [sentence[0]["log_probability"] for sentence in candidates(run, sources[:3], "--n-best", 5)]
    assert listed[0]["log_probability"] == pytest.approx(sum(parts), abs=1e-4)


@pytest.mark.parametrize("target", ["Title {}", "Eins {}. Zwei drei. Vier fünf."], ids=["titles", "paragraphs"])
def test_a_model_of_whole_texts_reads_its_whole_input(target, tmp_path):
    run = train_on(
        (f"One {n}. Two three. Four five.\t{target.format(n)}" for n in range(60)), tmp_path, 1, "--tokenizer", "word"
    )
    assert not read_recipe(run)["generate"]["split-sentences"]


def test_targets_much_longer_than_their_sources_are_not_truncated(tmp_path):
    filler = " ".join(f"w{index}" for index in range(25))
    pairs = [f"c{city} d{day}\tc{city} d{day} {filler}" for city, day in itertools.product(range(10), range(10))]
    run = train_on(pairs, tmp_path, 300, "--tokenizer", "word")
    assert events(run, "valid")[-1]["bleu"] > 90

    def count_words(*flags):
        return len(generate(run, ["c1 d1"], *flags)[0].split())

    assert [count_words(), count_words("--length-ratio", 3), count_words("--max-length", 20)] == [27, 16, 20]
    assert count_words("--length-ratio", 3, "--max-length", 100) == 16
    assert count_words("--min-length", 90, "--max-length", 90) == 90


def test_an_explicit_maximum_replaces_a_recipes_ratio(transformer, tmp_path):
    recipe = write_lines(tmp_path / "r.toml", ["[generate]", "length-ratio = 0"])
    flags = "--recipe", recipe, "--min-length", 10, "--length-penalty", 10, "--beam", 20
    short, long = (generate(transformer, ["We need the hat."], *flags, *more)[0] for more in ([], ["--max-length", 60]))
    assert len(long) > len(short)


@pytest.mark.parametrize("ranks", [None, 3])
def test_truncations_on_any_rank_are_reported_once(ranks, lstm, tmp_path):
    lines = write_lines(tmp_path / "lines", ["we", "we", "cat " * 2_000_000, "we", "cat " * 5000, "cat " * 5000])
    result = convoy("generate", lstm, "--input", lines, "--max-length", 1, ranks=ranks)
    assert len(result.stdout.splitlines()) == 6
    pattern = r"warning: (\d+ \w+) were truncated .* line (\d+)"
    assert re.findall(pattern, result.stderr) == [("3 sources", "3"), ("6 outputs", "1")]
    log = convoy("generate", lstm, "--input", lines, "--targets", lines, ranks=ranks).stderr
    assert re.findall(pattern, log) == [("3 sources", "3"), ("3 targets", "3")]
    assert "warning" not in convoy("generate", lstm, stdin="we need the hat\n", ranks=ranks).stderr


@pytest.mark.parametrize("model", ["lstm", "transformer"])
def test_a_line_with_nothing_to_translate_is_copied(model, request):
    lines = ["https://example.org/A?b=1", "2,024", "* * *", "\u200b", "12:30 - 4%"]
    assert generate(request.getfixturevalue(model), lines) == lines


def test_a_model_of_numbers_still_translates_them(tmp_path):
    pairs = (f"{a} {b} {c}\tn{c} n{b} n{a}" for a, b, c in itertools.product(range(6), repeat=3))
    assert generate(train_on(pairs, tmp_path, 1, "--tokenizer", "word"), ["1 2 3"]) != ["1 2 3"]


def test_an_n_best_list_has_as_many_distinct_texts_as_asked(transformer, subwords):
    for listed in candidates(transformer, next(held_out(subwords))[:40], "--n-best", 30):
        assert len({output["text"] for output in listed}) == len(listed) == 30


def test_the_widest_beam_works_or_is_rejected_by_its_memory(transformer, subwords, tmp_path):
    sources = ["We need the hat."]
    assert generate(transformer, sources, "--beam", 1000)[0]
    convoy("train", "--corpus", subwords, "--run", tmp_path, "--time-limit", "0.0001", status=75)
    assert "lower --beam or --max-length" in refusal(
        "generate", tmp_path, "--beam", 1000, "--max-length", 4000, stdin="We.\n"
    )


def test_unknown_words_score_below_the_real_reference(pairs, tmp_path):
    run = train_on(pairs.read_text().splitlines(), tmp_path, 100, "--tokenizer", "word", "--vocab-size", 60)
    sources, references = held_out(tmp_path / "corpus")
    unknown = [" ".join("zzz" for _ in reference.split()) for reference in references]
    real, invented = (
        [float(line.split()[0]) for line in generate(run, sources, "--targets", write_lines(tmp_path / "t", targets))]
        for targets in (references, unknown)
    )
    assert all(first >= second for first, second in zip(real, invented)) and sum(real) > sum(invented)


def test_a_lowercasing_models_signature_reproduces_its_scores_on_the_raw_files(lstm, corpus, subwords, tmp_path):
    sources, references = held_out(subwords)
    files = "--source", write_lines(tmp_path / "s", sources), "--references", write_lines(tmp_path / "r", references)
    actual, outputs = convoy_json("evaluate", lstm, *files), generate(lstm, sources)
    for name, metric in {"bleu": sacrebleu.BLEU(lowercase=True), "chrf": sacrebleu.CHRF(lowercase=True)}.items():
        assert actual[name] == pytest.approx(metric.corpus_score(outputs, [references]).score) and actual[name] > 1
        assert metric.get_signature().format().startswith(actual["signatures"][name] + "|version")
    for cleaned in ([*files, "--clean-references"], ["--corpus", corpus]):
        assert convoy_json("evaluate", lstm, *cleaned)["signatures"]["bleu"].endswith("|refs:cleaned")
