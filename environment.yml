# What every build needs. ./dev adds one of environments/{cpu,cuda12,cuda13}.yml.
channels: [conda-forge, nodefaults]
dependencies:
  - gxx=14
  - sysroot_linux-64=2.28  # so that the program runs on RHEL 8
  - cmake>=3.25
  - ninja
  - ccache
  - pkg-config
  - openmpi=5
  - hdf5=*=nompi*
  - highfive>=3
  - onednn=*=omp*
  - spdlog
  - gtest
  - gmock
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
