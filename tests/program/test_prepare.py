import bz2
import csv
import gzip
import io
import json
import lzma
import random
import resource
import subprocess
import tarfile
import unicodedata
import zipfile

import h5py
import pytest
import sentencepiece
from harness import (
    as_wmt_xml,
    command,
    contents,
    convoy,
    convoy_json,
    held_out,
    limits_memory,
    refusal,
    running,
    wait_until,
    write_lines,
)

PAIRS = [(f'She said "no {n}", twice; then left', f"Dijo «año {n}», y salió") for n in range(60)]
TSV = "".join(f"{source}\t{target}\n" for source, target in PAIRS)
WORDS = ["--tokenizer", "word"]


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue().encode()


def as_zip(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return packed.getvalue()


def as_tar(content):
    packed, member = io.BytesIO(), tarfile.TarInfo("pairs.tsv")
    member.size = len(content)
    with tarfile.open(fileobj=packed, mode="w") as archive:
        archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def flip_bit(content, index):
    changed = bytearray(content)
    changed[index] ^= 1
    return bytes(changed)


TMX_UNIT = '<tu><tuv xml:lang="es"><seg>{1}</seg></tuv><tuv xml:lang="en"><seg>{0}</seg></tuv></tu>'
TMX = f'<tmx><header srclang="en"/><body>{"".join(TMX_UNIT.format(*pair) for pair in PAIRS)}</body></tmx>'
GZIP = gzip.compress(TSV.encode())
CLUTTER = {"data/": "", "_about.txt": "a\tb", "README.md": "c\td", "__MACOSX/._pairs.txt": "e\tf"}
JSONL = "".join(json.dumps({"id": 1, "translation": {"es": t, "en": s}}) + "\n" for s, t in PAIRS)
FORMS = {
    "windows.TSV": (b"\xef\xbb\xbf" + TSV.replace("\n", "\r\n").encode().rstrip(), []),
    "spaced.txt": (TSV.replace("\t", " \t ").replace("\n", "\n\n\t\n").encode(), []),
    "decomposed.tsv": (unicodedata.normalize("NFD", TSV).encode(), []),
    "headed.tsv": (f"My phrases\n\nEnglish\tSpanish\n{TSV}".encode(), []),
    "commas.csv": (as_csv(PAIRS), []),
    "semicolons.CSV": (
        as_csv([["Export"], [], ["Es", "N", "En"], *([t, 1, s] for s, t in PAIRS)], delimiter=";"),
        ["--columns", "en,ES"],
    ),
    "self-named.csv": (as_csv([["id", "Target", "Source"], *([1, t, s] for s, t in PAIRS)], delimiter="\t"), []),
    "self-named.jsonl": ("\n".join(json.dumps({"tgt": t, "id": 1, "src": s}) for s, t in PAIRS).encode(), []),
    "numbered.csv": (as_csv([1, t, s] for s, t in PAIRS), ["--columns", "3,2"]),
    "nested.jsonl.gz": (gzip.compress(JSONL.encode()), ["--columns", "translation.en,translation.es"]),
    "pairs.tsv.xz": (lzma.compress(TSV.encode()), []),
    "pairs.tsv.bz2": (bz2.compress(TSV.encode()), []),
    "cluttered.zip": (as_zip(CLUTTER | {"data/pairs.txt": TSV}), []),
    "latin.tsv": (TSV.encode("cp1252"), ["--encoding", "cp1252"]),
    "scored.tsv": (as_csv(([0.5 + n, s, f"doc{n}.s1", t] for n, (s, t) in enumerate(PAIRS)), delimiter="\t"), []),
    "piped.txt": (TSV.replace("\t", " ||| ").encode(), ["--delimiter", "|||"]),
    "unusual-header.tsv": (f"Was sie sagte\tLo que dijo\n{TSV}".encode(), ["--header"]),
    "array.json": (json.dumps([{"document": s, "summary": t.split()} for s, t in PAIRS], indent=1).encode(), []),
    "memory.tmx": (TMX.encode("utf-16"), []),
    "wmt.xml": (as_wmt_xml(PAIRS).encode(), []),
    "members.tsv.gz": (gzip.compress(TSV.encode()[:99]) + gzip.compress(TSV.encode()[99:]) + bytes(9), []),
    "pairs.tar.gz": (gzip.compress(as_tar(TSV.encode())), []),
    "named.zip": (as_zip({"données/año.tsv": TSV}), []),
    "crawl.tsv": (b"a\xff\tb\n" + TSV.encode() + b"c\td\xc3\n", ["--skip-invalid-lines"]),
    "crawl.jsonl": (
        b'{"id": "\xff"}\n' + JSONL.encode(),
        ["--skip-invalid-lines", "--columns", "translation.en,translation.es"],
    ),
    "wide.txt": (TSV.encode("utf-16"), ["--encoding", "utf-16"]),
}


def prepare(out, *arguments, **options):
    convoy("prepare", *arguments, "--out", out, **options)
    return convoy_json("inspect", out)


@pytest.fixture(scope="module")
def digest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    (folder / "pairs.tsv").write_text(TSV)
    return prepare(folder / "corpus", *WORDS, "--train", folder / "pairs.tsv")["digest"]


def training_pairs(corpus):
    """As h5py and the vocabulary file give them."""
    words = ["</s>", "<unk>", *(corpus / "tokenizer.txt").read_text().splitlines()]
    pairs = []
    for shard in sorted(corpus.glob("train-*.h5")):
        with h5py.File(shard) as file:
            sides = [(file[f"{side}/tokens"][:], file[f"{side}/offsets"][:]) for side in ("source", "target")]
        texts = [[" ".join(words[t] for t in tokens[a:b]) for a, b in zip(ends, ends[1:])] for tokens, ends in sides]
        pairs += zip(*texts)
    return pairs


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_digest(name, digest, tmp_path):
    content, options = FORMS[name]
    (tmp_path / name).write_bytes(content)
    assert prepare(tmp_path / "corpus", *WORDS, "--train", tmp_path / name, *options)["digest"] == digest


def test_so_do_pipes_zstd_and_parallel_files(digest, tmp_path):
    packed = subprocess.check_output(["zstd"], input=TSV.encode())
    for number, content in enumerate([packed, as_csv(PAIRS), FORMS["cluttered.zip"][0]]):
        assert prepare(tmp_path / str(number), *WORDS, "--train", "-", stdin=content)["digest"] == digest
    archive = tmp_path / "both.zip"
    archive.write_bytes(as_zip({name: "\n".join(side) for name, side in zip(("a.en", "a.es"), zip(*PAIRS))}))
    assert "a.en, a.es; choose" in refusal("prepare", "--train", archive, "--out", tmp_path / "corpus")
    assert prepare(tmp_path / "corpus", *WORDS, "--train", archive / "a.en", archive / "a.es")["digest"] == digest
    sides = [f"<srcset>{''.join(f'<seg>{text}</seg>' for text in side)}</srcset>" for side in zip(*PAIRS)]
    archive.write_bytes(as_zip(dict(zip(("inglés", "español"), sides))))
    assert prepare(tmp_path / "sgml", *WORDS, "--train", archive / "inglés", archive / "español")["digest"] == digest


def test_standard_input_is_read_from_its_offset_and_only_once(digest, tmp_path):
    (tmp_path / "p").write_text("a skipped\tline\n" + TSV)
    script = 'read -r _; exec "$@"'
    with (tmp_path / "p").open() as file:
        words = command("prepare", *WORDS, "--train", "-", "--out", tmp_path / "corpus")
        subprocess.run(["bash", "-c", script, "-", *words], stdin=file, check=True, capture_output=True)
    assert convoy_json("inspect", tmp_path / "corpus")["digest"] == digest
    for other in (["-"], ["--valid", "/dev/stdin"]):
        assert "only once" in refusal("prepare", "--train", "-", *other, "--out", tmp_path / "twice", stdin=TSV)


def test_two_tables_are_not_two_sides(tmp_path):
    (tmp_path / "a.txt").write_text(TSV)
    (tmp_path / "b.jsonl").write_text(JSONL)
    for name in ("a.txt", "b.jsonl"):
        arguments = "prepare", *WORDS, "--train", tmp_path / name, tmp_path / name, "--out", tmp_path / f"{name}-corpus"
        assert "repeat --train" in refusal(*arguments)
        convoy(*arguments, "--format", "text")


def test_the_summary_shows_what_was_read(tmp_path):
    (tmp_path / "p.csv").write_bytes(
        as_csv([["id", "Target", "Source"], *([1, t, s] for s, t in PAIRS)], delimiter=";") + b"2;\xff;a\n"
    )
    valid = write_lines(tmp_path / "v.tsv", ["猫猫\tDijo"])
    arguments = "prepare", "--train", tmp_path / "p.csv", "--valid", valid, "--out", tmp_path / "corpus"
    summary = convoy(*arguments, refusal(*arguments).split()[-1]).stdout
    assert 'CSV delimited by ";" with quoted cells, columns 3 "Source" and 2 "Target", header on line 1' in summary
    assert f'first pair, line 2: "{PAIRS[0][0]}" -> "{PAIRS[0][1]}"' in summary
    assert "TSV, columns 1 and 2, no header" in summary and "dropped 1 with invalid UTF-8" in summary
    coverages = next(line.split()[2:4] for line in summary.splitlines() if line.startswith("valid "))
    assert coverages == ["14.29%", "100.00%"]  # a space, and six bytes


def test_length_filters_count_words_in_scripts_without_spaces(tmp_path):
    source = "The baker sees a green boat on the river."
    targets = ["面包师看见河上有一条绿色的船。", "パン屋は川に緑のボートを見ます。", "คนทำขนมปังเห็นเรือสีเขียวในแม่น้ำ", "船"]
    pairs = write_lines(tmp_path / "p.tsv", (f"{source}\t{target}" for target in targets))
    assert prepare(tmp_path / "corpus", *WORDS, "--train", pairs, "--max-ratio", 2)["pairs"]["train"] == 3


@pytest.mark.parametrize("seed", range(3))
def test_automatic_sets_come_from_the_first_input_and_training_sees_none_of_their_sentences(seed, tmp_path):
    rng = random.Random(seed)
    real = [(f"s {rng.randrange(800)}", f"t {rng.randrange(800)}") for _ in range(600)] + [
        (f"copy {n}",) * 2 for n in range(300)
    ]
    added = [pair[::-1] for pair in real] + [(f"synthetic {n}", f"t {n}") for n in range(800)]
    files = [write_lines(tmp_path / f"{n}.tsv", map("\t".join, pairs)) for n, pairs in enumerate((real, added))]
    corpus = tmp_path / "corpus"
    summary = convoy("prepare", *WORDS, "--train", files[0], "--train", files[1], "--out", corpus).stdout
    unseen = [pair for split in ("valid", "test") for pair in zip(*held_out(corpus, split))]
    assert len(unseen) >= 20 and set(unseen) <= set(real[:600])
    sentences = {text for pair in unseen for text in pair}
    expected = [pair for pair in real + added if not sentences & set(pair)]
    assert sorted(training_pairs(corpus)) == sorted(expected)
    assert f"dropped {len(real + added) - len(expected) - len(unseen)} overlapping a held-out set" in summary


def test_labels_as_targets_leave_pairs_to_train_on(tmp_path):
    pairs = write_lines(tmp_path / "p.tsv", (f"review {n}\t{['good', 'bad'][n % 2]}" for n in range(200)))
    assert prepare(tmp_path / "corpus", *WORDS, "--train", pairs)["pairs"] == {"train": 192, "valid": 4, "test": 4}


def test_test_sets_may_be_repeated_leave_training_and_still_get_a_validation_set(tmp_path):
    (tmp_path / "p.tsv").write_text(TSV)
    tests = (
        write_lines(tmp_path / "a.tsv", map("\t".join, PAIRS[:3])),
        write_lines(tmp_path / "b.tsv", ["\t".join(PAIRS[3][::-1])]),
    )
    arguments = *WORDS, "--train", tmp_path / "p.tsv", "--test", tests[0], "--test", tests[1]
    assert prepare(tmp_path / "corpus", *arguments)["pairs"] == {"train": 55, "valid": 1, "test": 3, "test-2": 1}
    assert sorted(training_pairs(tmp_path / "corpus") + list(zip(*held_out(tmp_path / "corpus")))) == sorted(PAIRS[4:])
    assert prepare(tmp_path / "kept", *arguments, "--no-drop-overlap")["pairs"]["train"] == 59


@pytest.mark.parametrize("tokenizer", ["word", "unigram", "bpe"])
def test_the_digest_does_not_depend_on_threads(tokenizer, pairs, tmp_path):
    made = [prepare(tmp_path / n, "--tokenizer", tokenizer, "--train", pairs, "--threads", n) for n in "13"]
    assert made[0]["digest"] == made[1]["digest"]


def test_shards_and_held_out_sets_are_the_input_with_no_source_on_both_sides(tmp_path):
    pairs = [(f"s{n % 250} </s>", f"t{n} <unk>") for n in range(1000)]
    corpus = tmp_path / "corpus"
    facts = prepare(corpus, *WORDS, "--train", write_lines(tmp_path / "p.tsv", map("\t".join, pairs)))
    assert facts["pairs"] == {"train": 960, "valid": 20, "test": 20}
    sets = [training_pairs(corpus), *(list(zip(*held_out(corpus, split))) for split in ("valid", "test"))]
    assert sorted(sum(sets, [])) == sorted(pairs)
    assert sum(len({source for source, _ in pairs}) for pairs in sets) == 250


def test_filters_weights_and_the_summary(tmp_path):
    rows = [*(f"a{n}\tb{n}" for n in range(20)), "a0\tb0", "lonely\t", "a b c d e\tx", "a\x00b\u2028c\rd\tx y z"]
    main = write_lines(tmp_path / "main.tsv", rows)
    extra = write_lines(tmp_path / "extra.tsv", ["e\tf"])
    valid = write_lines(tmp_path / "valid.tsv", ["a1\tother", "a b c d e f g\tx", "a b c d e f g\tx"])
    summary = convoy(
        *("prepare", *WORDS, "--train", main, "--train", extra, "--weights", "1,3", "--valid", valid),
        *("--deduplicate", "--max-ratio", 3, "--out", tmp_path / "corpus"),
    ).stdout
    expected = [*((f"a{n}", f"b{n}") for n in range(20)), ("a b c d", "x y z"), *[("e", "f")] * 3]
    assert sorted(training_pairs(tmp_path / "corpus")) == sorted(expected)
    for reason, line in {"repeated": 21, "with an empty side": 22, "over --max-ratio": 23}.items():
        assert f"dropped 1 {reason}, such as {main}, line {line}" in summary
    kept = next(line.split() for line in summary.splitlines() if line.startswith("valid "))
    assert (kept[1], kept[-1]) == ("3", "1")


@pytest.mark.parametrize(
    "kind",
    [
        {},
        {"model_type": "bpe"},
        {"split_by_whitespace": False},
        {"add_dummy_prefix": False},
        {"treat_whitespace_as_suffix": True},
    ],
    ids=str,
)
def test_a_given_sentencepiece_model_gives_its_own_pieces(kind, pairs, tmp_path):
    sentencepiece.SentencePieceTrainer.train(
        input=pairs, model_prefix=tmp_path / "own", vocab_size=100, minloglevel=2, **kind
    )
    one = write_lines(tmp_path / "one.tsv", ["The cat does not sell the hats or the cat.\tEl gato."])
    prepare(tmp_path / "corpus", "--train", one, "--sentencepiece-model", tmp_path / "own.model")
    ids = sentencepiece.SentencePieceProcessor(str(tmp_path / "own.model")).encode(
        "The cat does not sell the hats or the cat."
    )
    with h5py.File(tmp_path / "corpus/train-00000.h5") as shard:
        assert list(shard["source/tokens"]) == [n - 1 for n in ids]  # it has three specials, and Convoy two


def test_a_models_tokenizer_can_be_used_again(lstm, corpus, tmp_path):
    prepare(
        tmp_path / "new", "--train", write_lines(tmp_path / "p.tsv", ["The CAT!\tEl gato"]), "--tokenizer-from", lstm
    )
    assert (tmp_path / "new/tokenizer-target.txt").read_text() == (corpus / "tokenizer-target.txt").read_text()
    assert convoy_json("inspect", tmp_path / "new")["first_pairs"] == [{"source": "the cat", "target": "el gato"}]


BAD_INPUTS = {
    "empty.tsv": (b"", "has no pair"),
    "blank.tsv": (b"\n\t\n", "has no pair"),
    "latin.tsv": (b"a\tb\nma\xf1ana\tc\n", "latin.tsv, line 2 is not UTF-8"),
    "one-side.txt": (b"Hello there.\nGood, thanks.\n", "does not look like"),
    "mostly-empty.tsv": (b"a\tb\nc\t\nd\t\n", "most of the train pairs would be dropped"),
    "indexed.csv": (b"n,a\n1,one\n2,two\n", "choose the source's and the target's with --columns"),
    "checksum.tsv.gz": (flip_bit(GZIP, -8), "checksum.tsv.gz: its gzip data is corrupt"),
    "length.tsv.gz": (GZIP + flip_bit(GZIP, -4), "corrupt"),
    "later-header.tsv.gz": (GZIP + flip_bit(GZIP, 0), "corrupt"),
    "checksum.tar.gz": (flip_bit(gzip.compress(as_tar(TSV.encode()) + bytes(2**20)), -8), "corrupt"),
    "pairs.parquet": (b"PAR1\x15\x04\xff", "is a Parquet file; convert it with: python -c"),
    "one-side.sgm": (b"<refset><seg>a</seg></refset>", "give the other side"),
    "broken.jsonl": (b'{"a": "b", "c": "d"}\n{"a": \n', "line 2 is not valid JSON"),
    "cut.tsv.gz": (gzip.compress(TSV.encode())[:-40], "cannot read"),
    "book.xlsx": (as_zip({"a.xml": ""}), "save its sheet as CSV"),
}


@pytest.mark.parametrize("name", BAD_INPUTS)
def test_bad_input_is_refused_and_leaves_nothing(name, tmp_path):
    content, message = BAD_INPUTS[name]
    (tmp_path / name).write_bytes(content)
    assert message in refusal("prepare", "--train", tmp_path / name, "--out", tmp_path / "corpus")
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_unequal_files_are_both_named(tmp_path):
    files = write_lines(tmp_path / "a.en", ["x"] * 1200), write_lines(tmp_path / "a.de", ["y"] * 1199)
    message = refusal("prepare", "--train", *files, "--out", tmp_path / "corpus")
    assert f"{files[0]} has 1,200 lines but {files[1]} has 1,199" in message


@pytest.mark.parametrize(
    ("block", "message"),
    [(b"x" * 2**20, "longer than 4 MB"), (b" " * (2**20 - 1) + b"\n", "unpacks to over")],
    ids=["line", "bomb"],
)
@limits_memory
def test_endless_input_is_refused_in_bounded_memory(block, message, tmp_path):
    (tmp_path / "big.tsv.gz").write_bytes(gzip.compress(block * 10) * 1000)

    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))

    assert message in refusal("prepare", "--train", tmp_path / "big.tsv.gz", "--out", tmp_path / "c", preexec_fn=limit)


def test_nothing_is_overwritten_and_an_interruption_leaves_no_corpus(corpus, pairs, tmp_path):
    before = contents(corpus)
    assert "already exists" in refusal("prepare", "--train", pairs, "--out", corpus)
    assert contents(corpus) == before
    with running(command("prepare", "--train", "-", "--out", tmp_path / "corpus"), stdin=subprocess.PIPE):
        wait_until(lambda: any(tmp_path.iterdir()))
    assert not (tmp_path / "corpus").exists() and not list(tmp_path.rglob("manifest.json"))
    prepare(tmp_path / "corpus", *WORDS, "--train", pairs)
    assert [path.name for path in tmp_path.iterdir()] == ["corpus"]


def test_the_real_downloads(data, tmp_path):
    facts = prepare(tmp_path / "spa", "--recipe", "spanish-lstm", "--train", data / "spa-eng.zip")
    assert facts["pairs"] == {"train": 96552, "valid": 24675, "test": 0}  # the other 2,149 overlap the validation set
    prepare(tmp_path / "anki", *WORDS, "--train", data / "anki-three-columns.txt")
    assert not any("CC-BY" in target for _, target in training_pairs(tmp_path / "anki"))
