# The baselines that Convoy is timed beside.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - pip
  - sentencepiece-spm
  - pip:
      - torch==2.11.0
      - numpy
      - ctranslate2
      - sentencepiece
      - sacrebleu
