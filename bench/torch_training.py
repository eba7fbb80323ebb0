"""Train in plain PyTorch, for timing. Batches are on the device before the clock starts, which favours the baseline.

eager: as a careful user writes it: bf16 autocast on a GPU, cuDNN, fused Adam, little padding.
tuned: as an expert does: one static shape, torch.compile, the whole update in one CUDA graph.
checkpoint: start or resume, make one update, and save.
"""

import argparse
import math
import os
import random
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn
from torch_batches import make_batches
from torch_models import DEVICE, PAD, Layer, Shape, build, cross_entropy, mixed_precision

# The batches of one update, whose gradients are accumulated.
Passes = list[list[Tensor]]
PASS_TOKENS = 25_000 if DEVICE == "cuda" else 4096


class Trainer:
    def __init__(self, shape: Shape, tuned: bool):
        self.model = build(shape)
        self.adam = torch.optim.Adam(self.model.parameters(), 3e-4, fused=True, capturable=tuned)
        if tuned:
            self.model.criterion = torch.compile(cross_entropy, dynamic=False)
            for layer in self.model.modules():
                if isinstance(layer, Layer):
                    layer.compile(dynamic=False)

    def update(self, passes: Passes) -> Tensor:
        self.adam.zero_grad()
        for batch in passes:
            with mixed_precision():
                loss = self.model(*batch)
            loss.backward()
        nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
        self.adam.step()
        return loss.detach()


def as_graph(update: Callable[[Passes], Tensor], example: Passes) -> Callable[[Passes], Tensor]:
    static = [[x.clone() for x in batch] for batch in example]
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            update(static)
    with torch.cuda.graph(graph, stream=stream):
        loss = update(static)

    def replay(passes: Passes) -> Tensor:
        torch._foreach_copy_(sum(static, []), sum(passes, []))
        graph.replay()
        return loss

    return replay


def report_rate(update: Callable[[Passes], Tensor], updates: list[Passes]) -> None:
    def one_round() -> float:
        start = time.perf_counter()
        [update(passes) for passes in updates][-1].item()
        return time.perf_counter() - start

    one_round()  # to warm up
    rounds = [one_round()]
    while len(rounds) < 3 and sum(rounds) < 6:
        rounds.append(one_round())
    tokens = sum(int((batch[0] != PAD).sum()) for passes in updates for batch in passes)
    print(f"{tokens / statistics.median(rounds):,.0f} target tokens/s")


def update_and_save(trainer: Trainer, passes: Passes, path: Path, averaging: bool) -> None:
    state = torch.load(path) if path.exists() else {}
    if state:
        trainer.model.load_state_dict(state["model"])
        trainer.adam.load_state_dict(state["adam"])
    elif averaging:
        state["average"] = [weights.detach().clone() for weights in trainer.model.parameters()]
    print(f"Update with a loss of {trainer.update(passes).item():.2f}", flush=True)
    with path.with_suffix(".new").open("wb") as file:  # so that a kill would leave the last one whole
        torch.save(state | {"model": trainer.model.state_dict(), "adam": trainer.adam.state_dict()}, file)
        file.flush()
        os.fsync(file.fileno())
    print("Saved", flush=True)
    path.with_suffix(".new").replace(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("mode", choices=["eager", "tuned", "checkpoint"])
    parser.add_argument("shape", type=Path, help="a JSON file of the model's settings")
    parser.add_argument("data", type=Path, help="a folder with train.src and train.tgt")
    parser.add_argument("--batch-tokens", type=int, default=1)
    parser.add_argument("--batch-sentences", type=int, default=0)
    parser.add_argument("--updates", type=int, default=1, help="in each timed round")
    parser.add_argument("--checkpoint", type=Path)
    parser.add_argument("--averaging", action="store_true", help="a checkpoint also holds averaged weights")
    args = parser.parse_args()

    random.seed(1)
    shape, tuned = Shape.read(args.shape), args.mode == "tuned"
    passes = math.ceil(args.batch_tokens / PASS_TOKENS)
    pairs = 1000 if args.mode == "checkpoint" else 100_000  # so that reading them is no part of start-up
    sizes = args.batch_sentences, args.batch_tokens // passes, args.updates * passes
    batches = [[x.to(DEVICE) for x in batch] for batch in make_batches(args.data, shape, *sizes, tuned, pairs)]
    updates = [batches[first : first + passes] for first in range(0, len(batches), passes)]
    trainer = Trainer(shape, tuned)
    if args.mode == "checkpoint":
        update_and_save(trainer, updates[0], args.checkpoint, args.averaging)
    else:
        report_rate(as_graph(trainer.update, updates[0]) if tuned else trainer.update, updates)


if __name__ == "__main__":
    main()
