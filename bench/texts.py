"""The text that the benchmarks use. Each function gives a folder with train.src and train.tgt, split into words."""

import gzip
import json
import os
import re
import string
import zipfile
from pathlib import Path

from workbench import WORK, fresh, python


class MissingDataError(Exception):
    """A row needs a public corpus that is not at hand."""


def public(name: str) -> Path:
    path = Path(os.environ.get("CONVOY_DATA", "/nonexistent")) / name
    if not path.exists():
        raise MissingDataError(f"CONVOY_DATA has no {name}")
    return path


def generated(*options: object) -> Path:
    """By default it has the lengths and word frequencies of news. It also has valid.src and valid.tgt."""
    folder = WORK / "".join(map(str, ("generated", *options)))
    if not (folder / "valid.tgt").exists():
        python("make_corpus.py", folder, "--pairs", 100_000, *options)
    return folder


def as_words(name: str, pairs: list[list[list[str]]]) -> Path:
    folder = fresh(name)
    folder.mkdir()
    for side, file in enumerate(("train.src", "train.tgt")):
        (folder / file).write_text("".join(" ".join(pair[side]) + "\n" for pair in pairs))
    return folder


def spanish() -> Path:
    """Four fifths of spa-eng.zip, cleaned as spanish-lstm cleans it."""
    dropped = str.maketrans("", "", string.punctuation + string.digits)
    rows = zipfile.ZipFile(public("spa-eng.zip")).read("spa.txt").decode().splitlines()
    pairs = [[side.lower().translate(dropped).split() for side in row.split("\t")[:2]] for row in rows]
    return as_words("spanish", [pair for i, pair in enumerate(pairs) if i % 5 and all(pair)])


def titles() -> Path:
    """The patents, cleaned and filtered as the classic title recipes do."""
    with gzip.open(public("patents/train.jsonl.gz"), "rt") as lines:
        pairs = [[re.findall(r"\w+", row[key].lower()) for key in ("text", "title")] for row in map(json.loads, lines)]
    return as_words("titles", [[text, title] for text, title in pairs if len(text) <= 300 and len(title) <= 20])
