"""The models and inputs that are timed: every recipe, and then inputs far from the usual."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from texts import generated, spanish, titles
from workbench import ON_GPU


@dataclass(frozen=True)
class Search:
    """A file to translate. Outputs are held to `length` tokens, the end mark included."""

    sentences: int
    at_a_time: int = 512 if ON_GPU else 64
    beam: int = 5
    length: int = 30


@dataclass(frozen=True)
class Case:
    recipe: str
    text: Callable[[], Path] = generated
    vocabulary: int = 32_000  # 0 leaves it to the recipe
    note: str = ""
    options: tuple[object, ...] = ()
    batches: tuple[int, ...] = ()  # the sizes to train with
    batch_unit: str = "tokens"
    cpu_interval: int = 1  # updates between the log's lines; enough to take a second or so
    searches: tuple[Search, ...] = ()
    with_files: bool = False  # also time starting, saving, resuming and exporting


def sized(on_cpus: int, on_gpu: int) -> int:
    return on_gpu if ON_GPU else on_cpus


def many_and_one(sentences: int, length: int = 30) -> tuple[Search, ...]:
    return Search(sized(sentences, 3000), length=length), Search(sized(sentences // 16, 100), 1, length=length)


def classic(recipe: str, text: Callable[[], Path], sentences: int, interval: int, with_files: bool = False) -> Case:
    return Case(recipe, text, 0, "", (), (sentences,), "sentences", interval, many_and_one(512, 10), with_files)


USUAL = (sized(1024, 16_384),)
USUAL_SEARCH = Search(sized(64, 500))
BASE = (1024,) if not ON_GPU else (4096, 16_384)
RECIPES = {
    "spanish": classic("spanish-lstm", spanish, 128, 6, with_files=True),
    "chollet": classic("title-chollet", titles, 32, 20),
    "ludwig": classic("title-ludwig", titles, 32, 20),
    "pointer": classic("title-pointer", titles, 32, 12),
    "rnn": Case("lstm-attention", batches=USUAL, searches=many_and_one(64)),
    "tiny": Case(
        "transformer-tiny",
        partial(generated, "--vocabulary", 9996),
        batches=(sized(4096, 8192), 100_000),
        searches=many_and_one(256),
    ),
    "small": Case(
        "transformer-small", partial(generated, "--vocabulary", 15_996), batches=USUAL, searches=many_and_one(64)
    ),
    "base": Case(
        "transformer-base",
        batches=(256, *BASE, *((100_000,) if ON_GPU else ())),
        searches=(*many_and_one(128), Search(sized(6, 500), sized(6, 51), beam=50)),
        with_files=True,
    ),
    "big": Case("transformer-big", batches=(sized(512, 16_384),), searches=many_and_one(32, sized(10, 30))),
}


def odd(
    note: str,
    recipe: str,
    *text: object,
    vocabulary: int = 8000,
    options: tuple[object, ...] = (),
    batches: tuple[int, ...] = USUAL,
    search: Search = USUAL_SEARCH,
) -> Case:
    words = partial(generated, "--vocabulary", vocabulary - 4, *text)
    return Case(recipe, words, vocabulary, note, options, batches, searches=(search,))


def long_sources(recipe: str) -> Case:
    text = "--pairs", 2000, "--source-lengths", 500, 1000
    return odd("sources of 500 to 1,000", recipe, *text, batches=(sized(128, 1024),), search=Search(sized(8, 500)))


def two_words(recipe: str) -> Case:
    text = "--median", 100, "--longest", 2
    return odd("two-word sentences", recipe, *text, search=Search(sized(1024, 30_000), length=3))


ODD_TRANSFORMER = "--width", 300, "--heads", 6, "--feed-forward", 1100, "--encoder-layers", 3, "--decoder-layers", 3
ODD = {
    "long": long_sources("transformer-tiny"),
    "long-rnn": long_sources("lstm-attention"),
    "short": two_words("transformer-tiny"),
    "short-rnn": two_words("lstm-attention"),
    "few-words": odd("300 words", "transformer-tiny", vocabulary=300),
    "many-words": odd("128,000 words", "transformer-tiny", vocabulary=128_000),
    "odd": odd("width 300, 6 heads", "transformer-small", options=ODD_TRANSFORMER),
    "odd-rnn": odd("width 333", "lstm-attention", options=("--width", 333, "--no-bidirectional")),
}
CASES = RECIPES | ODD
