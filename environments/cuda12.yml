# For older drivers and V100s.
channels: [conda-forge, nodefaults]
dependencies:
  - libtorch=2.10.0=cuda129*
  - cuda-version=12.9
  - cuda-nvcc
  - cuda-libraries-dev
  - cuda-nvtx-dev
  - nccl
