import random

import pytest
import sacrebleu
from harness import convoy_json, refusal, write_lines
from rouge_score.rouge_scorer import RougeScorer

ASCII = [
    *[
        "the",
        "cat",
        "The",
        "3",
        "4.5",
        "1,000",
        "2-3",
        "a-b",
        "it's",
        ".",
        ",",
        "...",
        "(",
        ")",
        "$5",
        "&amp;",
        "&quot;",
        "<skipped>",
        "x.y",
        "7.",
        ",8",
        "-",
    ],
    " ",
]
OTHERS = ["ΟΔΟΣ", "İ", "€", "—", "²", "。", "ね", "ก", "\U00020000", "año", "«sí»", "猫", "\u00a0", "\u2028", "\u3000x"]


def random_lines(rng, pieces):
    return [
        "".join(rng.choice(pieces) + rng.choice(["", " ", " "]) for _ in range(rng.randrange(14))) for _ in range(60)
    ]


def score(folder, hypotheses, references, *options):
    files = [write_lines(folder / str(n), lines) for n, lines in enumerate([hypotheses, *references])]
    return convoy_json("score", "--hypotheses", files[0], "--references", *files[1:], *options)


@pytest.mark.parametrize("tokenize", ["13a", "intl", "zh", "char", "none"])
@pytest.mark.parametrize("seed", range(4))
def test_bleu_and_chrf_equal_sacrebleu_with_the_same_signature(seed, tokenize, tmp_path):
    rng = random.Random(seed)
    hypotheses, *references = (random_lines(rng, ASCII + OTHERS) for _ in range(2 + seed % 3))
    lowercase = seed % 2 == 1
    actual = score(tmp_path, hypotheses, references, "--tokenize", tokenize, *(["--lowercase"] if lowercase else []))
    metrics = {"bleu": sacrebleu.BLEU(lowercase, tokenize=tokenize), "chrf": sacrebleu.CHRF(lowercase=lowercase)}
    for name, metric in metrics.items():
        assert actual[name] == pytest.approx(metric.corpus_score(hypotheses, references).score)
        assert metric.get_signature().format().startswith(actual["signatures"][name] + "|version")


@pytest.mark.parametrize(
    ("reference", "tokenize"),
    [
        ("今天面包师用 iPhone 拍了一条绿色的船。", "zh"),
        ("今日はパン屋が緑の船を見ました。", "char"),
        ("วันนี้คนทำขนมปังเห็นเรือสีเขียว", "char"),
        ("오늘 제빵사는 초록색 배를 한 척 보았다 .", "13a"),
        ("The baker saw a green boat in 北京 today.", "13a"),
    ],
)
def test_the_default_tokenisation_suits_the_script(reference, tokenize, tmp_path):
    actual = score(tmp_path, [reference[1:]], [[reference]])
    expected = sacrebleu.corpus_bleu([reference[1:]], [[reference]], tokenize=tokenize).score
    assert f"|tok:{tokenize}|" in actual["signatures"]["bleu"]
    assert actual["bleu"] == pytest.approx(expected) and expected > 70 and actual["rougeL"] > 80


def test_decomposed_accents_score_as_composed_and_the_signature_says_so(tmp_path):
    actual = score(tmp_path, ["el an\u0303o que viene"], [["el año que viene"]])
    assert actual["bleu"] == pytest.approx(100) and actual["signatures"]["bleu"].endswith("|norm:nfc")


def test_rouge_l_of_long_lines_equals_rouge_score_and_longer_ones_are_rejected(tmp_path):
    rng = random.Random(1)
    hypothesis, reference = (" ".join(rng.choices("abcdefghijklmnop", k=count)) for count in (700, 449))
    expected = RougeScorer(["rougeL"]).score(reference, hypothesis)["rougeL"].fmeasure
    assert score(tmp_path, [hypothesis], [[reference]])["rougeL"] == pytest.approx(100 * expected)
    long = write_lines(tmp_path / "long", ["word " * 300_000])
    assert "line 1 is longer than 1 MB" in refusal("score", "--hypotheses", long, "--references", long)


@pytest.mark.parametrize("seed", range(2))
def test_rouge_equals_rouge_score_on_ascii(seed, tmp_path):
    rng = random.Random(seed)
    hypotheses, *references = (random_lines(rng, ASCII) for _ in range(2 + seed))
    names = ["rouge1", "rouge2", "rougeL"]
    theirs = [RougeScorer(names).score_multi(given, one) for one, *given in zip(hypotheses, *references)]
    ours = score(tmp_path, hypotheses, references)
    for name in names:
        assert ours[name] == pytest.approx(100 * sum(scores[name].fmeasure for scores in theirs) / len(theirs))


@pytest.mark.parametrize(
    ("system", "references", "bleu", "chrf"),
    [
        ("Online-B", "A", 38.3685, 64.6401),
        ("Online-B", "AB", 52.3153, 69.7390),
        ("OpenNMT", "A", 35.6851, 62.1349),
        ("OpenNMT", "AB", 48.3994, 66.6827),
    ],
)
def test_the_official_wmt22_figures(system, references, bleu, chrf, data):
    files = [data / f"wmt22/ref.{name}.de.gz" for name in references]
    ours = convoy_json("score", "--hypotheses", data / f"wmt22/hyp.{system}.de.gz", "--references", *files)
    assert (ours["bleu"], ours["chrf"]) == pytest.approx((bleu, chrf), abs=0.005)


def test_files_must_pair(tmp_path):
    one, two = write_lines(tmp_path / "one", ["a"]), write_lines(tmp_path / "two", ["a", "b"])
    assert score(tmp_path, ["a b", "", " "], [["a b"]])["rouge1"] == 100
    assert "has 1 lines but" in refusal("score", "--hypotheses", one, "--references", two)
