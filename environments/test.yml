# The end-to-end tests, and the reference tools that they compare with.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - pip
  - pytest
  - pytest-xdist
  - h5py
  - sacrebleu
  - rouge-score
  - safetensors
  - tensorboard
  - pip:
      - ctranslate2
      - sentencepiece
