#!/usr/bin/env bash
# All formatters and linters. ./dev lint runs this.
#   usage: lint.sh BUILD-FOLDER ENVIRONMENT [--fix]
set -euo pipefail
cd "$(dirname "$0")/.."
files() { git ls-files -z --cached --others --exclude-standard -- "$@"; }
cpp=('*.cpp' '*.h' '*.cu' '*.cuh')

if [ "${3:-}" = --fix ]; then
  files "${cpp[@]}" | xargs -0 clang-format -i
  ruff format --quiet
  ruff check --quiet --fix
fi
files "${cpp[@]}" | xargs -0 clang-format --dry-run --Werror
files dev .ci/run '*.sh' '*.sbatch' tests/rigs/with-slurm | xargs -0 shellcheck --external-sources
ruff format --check
ruff check
mypy
python tools/tidy.py "$1" "$2"
