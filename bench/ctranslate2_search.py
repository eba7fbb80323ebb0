"""Time CTranslate2's beam search, with outputs of a fixed length and loading left out."""

import time

import ctranslate2
from workbench import CORES, ON_GPU, search_arguments


def main() -> None:
    args = search_arguments("a folder from convoy export")
    device, precision = ("cuda", "bfloat16") if ON_GPU else ("cpu", "float32")
    peer = ctranslate2.Translator(str(args.model), device, compute_type=precision, intra_threads=CORES)
    lines = [line.split() for line in args.input.read_text().splitlines()]
    held = {"min_decoding_length": args.length, "max_decoding_length": args.length}
    start = time.perf_counter()
    peer.translate_batch(lines, max_batch_size=args.batch_size, beam_size=args.beam, **held)
    print(f"{len(lines)} lines in {time.perf_counter() - start:.3f} s")


if __name__ == "__main__":
    main()
