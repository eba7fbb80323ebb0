"""Batches for the plain-PyTorch baselines, from whitespace-tokenised text."""

import itertools
import random
import statistics
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import torch
from torch import Tensor
from torch_models import BOS, EOS, PAD, UNK, Shape

Pair = tuple[list[int], list[int]]


def read_side(path: Path, words: int, most: int = 100_000) -> list[list[int]]:
    with path.open() as lines:
        rows = [line.split() for line in itertools.islice(lines, most)]
    common = Counter(itertools.chain.from_iterable(rows)).most_common(words - 4)
    ids = {word: i + 4 for i, (word, _) in enumerate(common)}
    return [[ids.get(word, UNK) for word in row] + [EOS] for row in rows]


def group(pairs: list[Pair], sentences: int, tokens: int, packed: bool) -> Iterator[list[Pair]]:
    if sentences:
        yield from (pairs[i : i + sentences] for i in range(0, len(pairs) - sentences, sentences))
        return
    batch: list[Pair] = []
    source_total, target_total = 0, 0
    for source, target in pairs if packed else sorted(pairs, key=lambda p: (max(map(len, p)), len(p[1]))):
        if target_total + len(target) > tokens or (packed and source_total + len(source) > tokens):
            yield batch
            batch, source_total, target_total = [], 0, 0
        batch.append((source, target))
        source_total, target_total = source_total + len(source), target_total + len(target)


def padded(batch: list[Pair], widths: tuple[int, ...] | None) -> list[Tensor]:
    source_width, width = widths or (max(len(p[side]) for p in batch) for side in (0, 1))
    target = [t + [PAD] * (width - len(t)) for _, t in batch]
    source = [[PAD] * (source_width - len(s)) + s for s, _ in batch]
    return [torch.tensor(x) for x in (target, source, [[BOS, *t[:-1]] for t in target])]


def packed(batch: list[Pair], tokens: int, slots: int) -> list[Tensor]:
    sides = []
    for side in (0, 1):
        rows = [pair[side] for pair in batch]
        spare = tokens - sum(map(len, rows))
        rows += [[PAD] * min(128, spare - i) for i in range(0, spare, 128)]
        offsets = [0, *itertools.accumulate(map(len, rows))]
        offsets = torch.tensor(offsets + [tokens] * (slots + 1 - len(offsets)), dtype=torch.int32)
        sides.append(
            (
                torch.tensor([t for r in rows for t in r]),
                offsets,
                torch.tensor([i for r in rows for i in range(len(r))]),
            )
        )
    (source, *source_layout), (target, *target_layout) = sides
    return [target, source, target.roll(1), *source_layout, *target_layout]


def make_batches(
    data: Path, shape: Shape, sentences: int, tokens: int, count: int, static: bool, most_pairs: int = 100_000
) -> list[list[Tensor]]:
    """Each is [target, source, the target shifted right, ...]. With `static`, all have one shape."""
    sources = read_side(data / "train.src", shape.source_words, most_pairs)
    pairs = list(zip(sources, read_side(data / "train.tgt", shape.target_words, most_pairs)))
    random.shuffle(pairs)
    pack = static and shape.architecture == "transformer"
    groups = list(group(pairs, sentences, tokens, pack))
    groups = random.sample(groups, min(len(groups), count))
    if pack:
        slots = max(map(len, groups)) + 16
        return [packed(g, tokens, slots) for g in groups]
    widths = None
    if static:  # the median batch's, with longer sentences cut
        widths = tuple(int(statistics.median(max(len(p[side]) for p in g) for g in groups)) for side in (0, 1))
        groups = [[(s[: widths[0]], t[: widths[1]]) for s, t in g] for g in groups]
    return [padded(g, widths) for g in groups]
