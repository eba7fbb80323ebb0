#!/usr/bin/env bash
# Fuzzes the parsers under AddressSanitizer and UBSan. ./dev fuzz runs this.
#   usage: run.sh BUILD-FOLDER ENVIRONMENT [SECONDS]
set -euo pipefail
cd "$(dirname "$0")/../.."
out=$1/fuzz
mkdir -p "$out/corpus"

sources=(tests/fuzz/parsers_fuzz.cpp src/base/{descriptors,files,hash,log,options,process,strings}.cpp src/metrics/{bleu,ngrams,tokenization}.cpp
  src/text/{*_reader,*_records,byte_source,cleaning,columns,dialect,gzip,languages,packed_file,raw_input,row_parser,sentences,stemmer,unicode,word_*}.cpp)
flags=(-std=c++20 -O1 -g1 "-fsanitize=fuzzer,address,undefined" -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS
  "--gcc-toolchain=$2" "--sysroot=$("$2/bin/g++" -print-sysroot)")
# shellcheck disable=SC2016 # the inner shell expands them
printf '%s\n' "${sources[@]}" | xargs -P "$(nproc)" -I{} bash -c '"${@:3}" -c "$1" -o "$2/$(basename "$1").o"' - {} "$out" \
  ccache clang++ "${flags[@]}" -Isrc -isystem "$2/include" -isystem "$2/include/libxml2" -DSPDLOG_COMPILED_LIB -DSPDLOG_FMT_EXTERNAL
clang++ "${flags[@]}" "$out"/*.o -L"$2/lib" -Wl,-rpath,"$2/lib" -Wl,--allow-shlib-undefined \
  -lspdlog -lfmt -larchive -licuuc -lxml2 -lz -lxxhash -liconv -o "$out/parsers"

printf '\000a\tb\nc\td\n' >"$out/corpus/tsv"
printf '\007title\na;b\n"c""\n";d\n' >"$out/corpus/csv"
printf '\022{"a": {"b": "c"}, "d": [1, null]}\n' >"$out/corpus/jsonl"
printf '\000[{"source": ["a", "b"], "target": "c"},\n{"source": "d"}]' >"$out/corpus/json"
printf '\000<tmx><header srclang="en"/><tu><tuv lang="de"><seg>a<ph/></seg></tuv><tuv lang="en"/></tu></tmx>' >"$out/corpus/tmx"
printf '\000<dataset><doc><src><p><seg id="1">a</seg></p></src><ref translator="A"><seg id="1"/></ref></doc></dataset>' >"$out/corpus/wmt"
printf '\011<refset>\n<seg id="1">a &amp; b</seg><seg>c\n</seg>\n' >"$out/corpus/sgml"
printf '\000en\tHausa\n"a ""b"" c"\t"d\ne"\n' >"$out/corpus/quoted"
printf '\0042 2\na 1 2\nB 3 4e-1\n' >"$out/corpus/text-vectors"
printf '\0041 2\na 12345678\n' >"$out/corpus/binary-vectors"
"$out/parsers" "$out/corpus" -max_total_time="${3:-30}" -seed=1 -max_len=512 -artifact_prefix="$out/" -verbosity=0 \
  -print_funcs=0 -print_final_stats=1 2>&1 | grep -v "# Uses:"
