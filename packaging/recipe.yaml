# A conda package of Convoy, for CPUs:  rattler-build build --recipe packaging/recipe.yaml --channel conda-forge
# For GPUs, take LibTorch and the CUDA packages of environments/cuda13.yml instead.
package:
  name: convoy
  version: 0.5.0

source:
  path: ..

build:
  script:
    - cmake -S . -B conda-build -G Ninja $CMAKE_ARGS -DCMAKE_INSTALL_PREFIX="$PREFIX"
    - cmake --build conda-build --parallel "$CPU_COUNT"
    - cmake --install conda-build

requirements:
  build:
    - gcc_linux-64 14.*
    - gxx_linux-64 14.*
    - sysroot_linux-64 2.28.*
    - cmake
    - ninja
    - pkg-config
  host:
    - libtorch ==2.10.0 cpu_mkl*
    - openmpi 5.*
    - hdf5 * nompi*
    - highfive >=3
    - onednn * omp*
    - spdlog
    - fmt
    - libsentencepiece
    - cli11
    - tomlplusplus
    - nlohmann_json
    - icu
    - indicators
    - xxhash
    - libarchive
    - libxml2-devel
    - zlib
    - libiconv
    - llvm-openmp
  run:
    - libtorch ==2.10.0 cpu_mkl*
    - onednn * omp*
    - libsentencepiece
    - tomlplusplus

tests:
  - script:
      - printf 'one\tuno\ntwo\tdos\n' > pairs.tsv
      - convoy prepare --recipe spanish-lstm --train pairs.tsv --out corpus
      - convoy train --corpus corpus --run run --max-updates 2 --device cpu
      - echo one | convoy generate run --device cpu
      - test -x "$PREFIX/share/convoy/cluster/train.sbatch"

about:
  summary: A distributed trainer of sequence-to-sequence models
  license: MIT
  license_file: LICENSE
