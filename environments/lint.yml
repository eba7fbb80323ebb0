channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - clang-tools=22
  - clangxx=22
  - compiler-rt=22
  - llvm-openmp
  - shellcheck
  - ruff
  - mypy
  - numpy
