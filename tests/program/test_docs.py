import re
import shutil
import subprocess
import sys
import zipfile

from harness import ROOT, convoy_json


def test_the_readmes_walk_through_runs_as_written(pairs, tmp_path):
    with zipfile.ZipFile(tmp_path / "spa-eng.zip", "w") as archive:
        archive.writestr("spa.txt", "".join(pairs.read_text().splitlines(keepends=True)[:200]))
    walk = (ROOT / "README.md").read_text().split("## A walk-through")[1].split("\n## ")[0]
    script = "\n".join(re.findall(r"```sh\n(.*?)```", walk, re.DOTALL))
    result = subprocess.run(["bash", "-euo", "pipefail", "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("0 ||| ") == 5 and '"bleu"' in result.stdout
    assert (tmp_path / "run/report.html").exists() and (tmp_path / "exported/model.safetensors").exists()


def test_the_option_reference_has_every_option():
    def options_in(text):
        return re.findall(r"^ +(?:-\w, +)?(--[\w-]+)", text, re.MULTILINE)

    current = subprocess.check_output([ROOT / "tools/options_page.sh"], text=True)
    assert options_in((ROOT / "docs/options.md").read_text()) == options_in(current) != []


def test_an_installed_program_runs_from_anywhere(lstm, tmp_path):
    build = shutil.which("convoy").removesuffix("/bin/convoy")
    subprocess.run(["cmake", "--install", build, "--prefix", tmp_path], check=True, capture_output=True)
    output = subprocess.check_output([tmp_path / "bin/convoy", "inspect", lstm, "--json"], env={}, cwd="/", text=True)
    assert convoy_json("inspect", lstm)["weights_digest"] in output
    assert (tmp_path / "share/convoy/cluster/train.sbatch").stat().st_mode & 0o100


def test_the_readmes_chart_shows_the_current_figures():
    assert (ROOT / "docs/speed.svg").read_bytes() == subprocess.check_output([sys.executable, ROOT / "bench/chart.py"])
