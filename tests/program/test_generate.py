import json
import math
import subprocess

import pytest
import sacrebleu
from harness import (
    TINY_TRANSFORMER,
    as_wmt_xml,
    candidates,
    checkpoints,
    command,
    convoy,
    convoy_json,
    generate,
    held_out,
    refusal,
    running,
    write_lines,
)


@pytest.fixture
def sources(subwords):
    return next(held_out(subwords))


@pytest.mark.parametrize("model", ["lstm", "transformer"])
def test_each_line_keeps_its_place_and_only_a_blank_gives_a_blank(model, request):
    lines = ["\ufeffWe need the hat.", "", " \t", "123 !?", "猫 </s>\r\u2028\x00x", "We need the hat.\r"]
    outputs = generate(request.getfixturevalue(model), lines)
    assert [bool(output.strip()) for output in outputs] == [True, False, False, True, True, True]
    assert outputs[0] == outputs[-1]


def test_input_is_cleaned_as_the_corpus_was(lstm):
    raw, cleaned = candidates(lstm, ["We NEED the 2 hats!", "we need the hats"])
    assert raw[0]["text"] == cleaned[0]["text"] and raw[0]["score"] == pytest.approx(cleaned[0]["score"], abs=1e-5)


def test_a_pipe_is_answered_line_by_line(lstm):
    with running(command("generate", lstm), stdin=subprocess.PIPE) as process:
        for line in ("we need the hat", "the cat sells the car"):
            print(line, file=process.stdin, flush=True)
            assert [process.stdout.readline().strip()] == generate(lstm, [line])


def test_the_output_depends_on_neither_batch_size_nor_ranks(transformer, sources, tmp_path):
    file = write_lines(tmp_path / "input", sources)
    for options in ([], ["--sample", "--seed", 4]):
        expected = generate(transformer, sources, *options)
        assert generate(transformer, sources, "--batch-size", 1, *options) == expected
        assert generate(transformer, [], "--input", file, *options, ranks=3) == expected
    assert generate(transformer, sources, "--sample", "--seed", 5) != expected


def test_n_best_lists_in_each_format(transformer):
    lines, options = ["We need the hat.", ""], ["--beam", 6, "--n-best", 3]
    listed = candidates(transformer, lines, *options)[0]
    texts = [output["text"] for output in listed]
    assert generate(transformer, lines, *options, "--format", "text") == [*texts, "", "", ""]
    marian = [line.split(" ||| ") for line in generate(transformer, lines, *options)]
    assert [fields[:2] for fields in marian] == [*(["0", text] for text in texts), ["1", ""]]
    assert [float(fields[3]) for fields in marian[:3]] == pytest.approx(
        [output["score"] for output in listed], rel=1e-4
    )
    assert "--beam of at least" in refusal("generate", transformer, "--beam", 2, "--n-best", 3)


def test_greedy_search_gives_the_probability_that_scoring_the_pair_does(lstm, sources, tmp_path):
    outputs = [listed[0] for listed in candidates(lstm, sources, "--beam", 1)]
    targets = write_lines(tmp_path / "targets", (output["text"] for output in outputs))
    scored = [math.exp(float(line.split("\t")[0])) for line in generate(lstm, sources, "--targets", targets)]
    assert scored == pytest.approx([output["probability"] for output in outputs], rel=1e-3)
    assert "must pair" in refusal("generate", lstm, "--targets", targets, stdin="one line\n")


@pytest.mark.parametrize("sampling", [[], ["--sample"]])
def test_mbr_maximises_the_expected_chrf_among_the_candidates(sampling, lstm, sources):
    chosen_texts = generate(lstm, sources, *sampling, "--minimum-risk", "chrf")
    for listed, chosen in zip(candidates(lstm, sources[:100], *sampling, "--n-best", 5), chosen_texts):
        weighted = [(output["text"], 1 if sampling else output["probability"]) for output in listed]
        utilities = {
            one: sum(weight * sacrebleu.sentence_chrf(one, [other]).score for other, weight in weighted)
            for one, _ in weighted
        }
        assert utilities[chosen] == pytest.approx(max(utilities.values()))


def test_ensembles_and_averages(transformer, lstm, sources, tmp_path):
    first, last = checkpoints(transformer)[0], checkpoints(transformer)[-1]
    assert generate(last, sources, last) == generate(last, sources)
    assert candidates(last, sources[:1], first) != candidates(last, sources[:1])
    assert "one model" in refusal("generate", last, first, "--targets", tmp_path / "any")
    assert "share one tokenizer" in refusal("generate", transformer, lstm)
    convoy("average", transformer, "--last", 2, "--out", tmp_path / "mean")
    assert convoy_json("inspect", tmp_path / "mean")["averaged"] == [400, 600]
    assert all(generate(tmp_path / "mean", sources))
    assert "must share" in refusal("average", transformer, lstm, "--out", tmp_path / "mixed")


def test_a_discriminator_reranks_the_same_candidates(lstm, corpus, transformer, sources, tmp_path):
    file = tmp_path / "discriminator.json"
    convoy("discriminate", lstm, "--corpus", corpus, "--out", file)
    file.write_text(json.dumps(json.loads(file.read_text()) | {"weight": 5}))
    plain, reranked = (
        [[o["text"] for o in listed] for listed in candidates(lstm, sources, "--n-best", 5, *more)]
        for more in ([], ["--rerank", file])
    )
    assert plain != reranked and list(map(sorted, plain)) == list(map(sorted, reranked))
    assert "another tokenizer" in refusal("generate", transformer, "--rerank", file)


def test_evaluate_scores_detokenised_text_as_sacrebleu_does(transformer, subwords, tmp_path):
    sources, targets = held_out(subwords, "test")
    outputs, bleu = generate(transformer, sources), sacrebleu.BLEU()
    ours = convoy_json(
        "evaluate", transformer, "--corpus", subwords, "--split", "test", "--details", tmp_path / "details"
    )
    assert ours["bleu"] == pytest.approx(bleu.corpus_score(outputs, [targets]).score) and ours["bleu"] > 30
    assert bleu.get_signature().format().startswith(ours["signatures"]["bleu"] + "|version")
    theirs = bleu.corpus_score(outputs, [targets], n_bootstrap=1000)
    low, high = ours["intervals"]["bleu"]
    assert low <= ours["bleu"] <= high and (high - low) / 2 == pytest.approx(theirs._ci, rel=0.25, abs=0.1)
    assert ours["oracle_white"] >= ours["white"]
    details = [json.loads(line) for line in (tmp_path / "details").read_text().splitlines()]
    assert [(d["source"], d["reference"], d["outputs"][0]["text"]) for d in details] == list(
        zip(sources, targets, outputs)
    )

    files = ["--source", write_lines(tmp_path / "s", sources), "--references", write_lines(tmp_path / "r", targets)]
    assert convoy_json("evaluate", transformer, *files) == {
        key: value for key, value in ours.items() if key != "recited"
    }


def test_wmt_files_score_as_their_segments_do(transformer, subwords, tmp_path):
    sources, targets = held_out(subwords)
    others = [f"R & D {target}" for target in targets]
    plain = [write_lines(tmp_path / str(n), side) for n, side in enumerate((sources, targets, others))]
    xml = write_lines(tmp_path / "test.xml", [as_wmt_xml(zip(sources, targets, others))])
    sgml = write_lines(tmp_path / "test.sgm", ["<tstset>", *(f'<seg id="1">{text}</seg>' for text in others)])
    expected = convoy_json("evaluate", transformer, "--source", plain[0], "--references", *plain[1:])
    assert convoy_json("evaluate", transformer, "--source", xml, "--references", xml) == expected
    assert convoy_json("score", "--hypotheses", sgml, "--references", xml)["bleu"] == pytest.approx(100)


def test_recitation_and_round_trips_are_measured(transformer, subwords, pairs, tmp_path):
    convoy("prepare", "--train", pairs, "--columns", "2,1", "--out", tmp_path / "corpus")
    recipe = write_lines(tmp_path / "short.toml", ["[generate]", "max-length = 3"])  # the round trip must use it
    paths = "--corpus", tmp_path / "corpus", "--run", tmp_path / "back", "--recipe", recipe
    convoy("train", *paths, *TINY_TRANSFORMER, "--max-updates", 100)
    sources, targets = held_out(subwords)
    outputs = generate(transformer, sources)
    ours = convoy_json("evaluate", transformer, "--corpus", subwords, "--round-trip", tmp_path / "back")
    assert ours["round_trip_chrf"] == pytest.approx(
        sacrebleu.corpus_chrf(generate(tmp_path / "back", outputs), [sources]).score
    )
    trained = {line.split("\t")[1] for line in pairs.read_text().splitlines()} - {
        *targets,
        *list(held_out(subwords, "test"))[1],
    }
    assert ours["recited"] == pytest.approx(sum(output in trained for output in outputs) / len(outputs))


def test_a_missing_model_or_split_or_a_foreign_corpus_is_named(lstm, corpus, subwords, tmp_path):
    assert "is not the corpus of" in refusal("evaluate", lstm, "--corpus", subwords)
    assert "no run or checkpoint at" in refusal("generate", tmp_path / "nowhere")
    assert "has no checkpoint" in refusal("generate", tmp_path)
    assert "no held-out set called test" in refusal("evaluate", lstm, "--corpus", corpus, "--split", "test")
