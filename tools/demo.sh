#!/usr/bin/env bash
# The main job, from raw pairs to scored translations, in a new folder under demo/. ./dev demo runs this.
#   usage: demo.sh [DATA]    DATA is a file of English-Spanish pairs, such as spa-eng.zip
set -euo pipefail
data=${1:+$(realpath "$1")}
mkdir -p demo
cd "$(mktemp -d demo/XXXX)"
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader # one host, so there is no network to look for

show() {
  printf '\n$ %s\n' "$*" >&2
  "$@"
}

training=()
if [ -z "$data" ]; then
  echo "The corpus is generated from a small grammar; it is not real text." >&2
  data=generated.tsv
  demo_corpus 16000 >"$data"
  training=(--lr 0.01 --max-epochs 12)
fi

show convoy prepare --recipe spanish-lstm --train "$data" --out corpus
show mpirun -np 2 --oversubscribe convoy train --corpus corpus --run run --share-gpu "${training[@]}"
sed -n 1,8p corpus/valid.tsv >unseen.tsv
cut -f1 unseen.tsv | show convoy generate run --beam 10 >outputs.txt
paste unseen.tsv outputs.txt | awk -F'\t' '{ printf "%s\n  -> %s%s\n", $1, $3, ($2 == $3 ? "" : "  (reference: " $2 ")") }'
show convoy evaluate run --corpus corpus
printf '\nThe run is in %s; open report.html there.\n' "$PWD/run"
