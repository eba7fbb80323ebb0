"""Time a batched beam search of an LSTM in plain PyTorch, with loading left out.

Outputs have a fixed length, so it keeps no finished hypotheses and blocks no repeats, which favours the baseline.
"""

import time

import torch
from torch import Tensor
from torch_batches import padded, read_side
from torch_models import BOS, DEVICE, Lstm, Shape, build, mixed_precision
from workbench import search_arguments


def beam_search(model: Lstm, source: Tensor, beam: int, steps: int) -> Tensor:
    sentences = len(source)
    memory, state = model.encode(source)
    state = [part.repeat_interleave(beam, 1) for part in state]
    tokens, totals = source.new_full((sentences * beam, 1), BOS), torch.zeros(sentences, beam, device=DEVICE)
    totals[:, 1:] = -torch.inf
    first_rows = torch.arange(sentences, device=DEVICE)[:, None] * beam
    for _ in range(steps):
        hidden, state = model.decoder(model.target(tokens[:, -1:]), state)
        scores = model.log_probabilities(source, *model.attend(hidden.view(sentences, beam, -1), memory, source))
        totals, chosen = (totals[:, :, None] + scores).flatten(1).topk(beam)
        parents = (chosen // scores.size(2) + first_rows).flatten()
        tokens = torch.cat([tokens[parents], chosen.view(-1, 1) % scores.size(2)], 1)
        state = [part[:, parents] for part in state]
    return tokens


def main() -> None:
    args = search_arguments("a JSON file of the model's settings")
    shape = Shape.read(args.model)
    model, sources = build(shape).eval(), sorted(read_side(args.input, shape.source_words), key=len)
    start = time.perf_counter()
    with torch.inference_mode(), mixed_precision():
        for first in range(0, len(sources), args.batch_size):
            source = padded([(tokens, [BOS]) for tokens in sources[first : first + args.batch_size]], None)[1]
            beam_search(model, source.to(DEVICE), args.beam, args.length).tolist()
    print(f"{len(sources)} lines in {time.perf_counter() - start:.3f} s")


if __name__ == "__main__":
    main()
