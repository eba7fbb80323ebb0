import os
import subprocess
from pathlib import Path

import pytest
from harness import TINY_LSTM, TINY_TRANSFORMER, convoy

os.environ |= {
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "UCX_MEM_EVENTS": "no",
    "OMP_WAIT_POLICY": "passive",
}


@pytest.fixture(scope="session")
def data():
    if "CONVOY_DATA" not in os.environ:
        pytest.skip("CONVOY_DATA does not name the folder of public corpora")
    return Path(os.environ["CONVOY_DATA"])


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("shared")


@pytest.fixture(scope="session")
def pairs(home):
    """2,000 generated English-Spanish pairs, as TSV."""
    path = home / "pairs.tsv"
    path.write_bytes(subprocess.check_output(["demo_corpus", "2000"]))
    return path


@pytest.fixture(scope="session")
def corpus(home, pairs):
    """1,600 training pairs of words, which remember the recipe spanish-lstm."""
    convoy("prepare", "--recipe", "spanish-lstm", "--train", pairs, "--out", home / "words")
    return home / "words"


@pytest.fixture(scope="session")
def subwords(home, pairs):
    convoy("prepare", "--train", pairs, "--out", home / "subwords")
    return home / "subwords"


@pytest.fixture(scope="session")
def lstm(home, corpus):
    convoy("train", "--corpus", corpus, "--run", home / "lstm", *TINY_LSTM, "--max-epochs", 8, "--log-every", 20)
    return home / "lstm"


@pytest.fixture(scope="session")
def transformer(home, subwords):
    run = home / "transformer"
    convoy("train", "--corpus", subwords, "--run", run, *TINY_TRANSFORMER, "--max-updates", 600, "--eval-every", 200)
    return run


@pytest.fixture
def train(corpus, tmp_path):
    """The arguments that train the tiny LSTM in tmp_path/run."""
    return ["train", "--corpus", corpus, "--run", tmp_path / "run", *TINY_LSTM]
