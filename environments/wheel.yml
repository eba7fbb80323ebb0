# A build against the LibTorch in PyTorch's wheel, which bench.yml installs, as a site would make it.
channels: [conda-forge, nodefaults]
dependencies:
  - cuda-version=13.0
  - cuda-nvcc
  - cuda-libraries-dev
  - cuda-nvtx-dev
