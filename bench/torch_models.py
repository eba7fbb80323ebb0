"""Convoy's models in plain PyTorch, as a careful user writes them."""

import ctypes
import json
import math
from dataclasses import dataclass, fields
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

PAD, UNK, BOS, EOS = range(4)
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


@dataclass(frozen=True)
class Shape:
    """Convoy's model settings, and the sizes of its vocabularies and of the whole."""

    architecture: str
    width: int
    embedding: int
    encoder_layers: int
    decoder_layers: int
    share_embeddings: bool
    tie_output: bool
    heads: int
    feed_forward: int
    bidirectional: bool
    attention: bool
    pointer: bool
    coverage: float
    dropout: float
    label_smoothing: float
    source_words: int
    target_words: int
    parameters: int

    @staticmethod
    def read(path: Path) -> "Shape":
        values = json.loads(path.read_text())
        return Shape(**{field.name: values[field.name.replace("_", "-")] for field in fields(Shape)})


def cross_entropy(hidden: Tensor, weight: Tensor, target: Tensor, smoothing: float) -> Tensor:
    logits = F.linear(hidden.flatten(0, -2), weight)
    return F.cross_entropy(logits, target.flatten(), ignore_index=PAD, label_smoothing=smoothing)


class Lstm(nn.Module):
    """The encoder's last state starts the decoder, or (merge) is joined to each of its outputs.

    Attention is Luong's, without input feeding, so that cuDNN runs both sides.
    """

    def __init__(self, shape: Shape):
        super().__init__()
        self.shape, self.merge, self.criterion = shape, shape.architecture == "merge", cross_entropy
        width, embedding = shape.width, shape.embedding or shape.width
        self.target = nn.Embedding(shape.target_words, embedding)
        self.source = self.target if shape.share_embeddings else nn.Embedding(shape.source_words, embedding)

        def stack(layers: int, both: bool) -> nn.LSTM:
            dropout = shape.dropout if layers > 1 else 0
            return nn.LSTM(embedding, width // (1 + both), layers, True, True, dropout, both)

        self.encoder = stack(shape.encoder_layers, shape.bidirectional)
        self.decoder = stack(shape.decoder_layers, False)
        if shape.attention:
            self.query, self.mix = nn.Linear(width, width, bias=False), nn.Linear(2 * width, width, bias=False)
        if shape.pointer:
            self.gate = nn.Linear(2 * width, 1)
        untied = nn.Parameter(torch.randn(shape.target_words, width * (1 + self.merge)) * 0.05)
        self.output = self.target.weight if shape.tie_output else untied

    def encode(self, source: Tensor) -> tuple[Tensor, list[Tensor]]:
        """Returns what the decoder looks back at, and its first state."""
        memory, state = self.encoder(self.source(source))
        if self.shape.bidirectional:
            state = [torch.cat([part[0::2], part[1::2]], -1) for part in state]
        if self.merge:
            return state[0][-1, :, None], [torch.zeros_like(part) for part in state]
        return memory, list(state)

    def attend(self, hidden: Tensor, memory: Tensor, source: Tensor) -> tuple[Tensor, ...]:
        """Returns the output layer's input and, with attention, its context and weights."""
        if self.merge:
            return (torch.cat([memory.expand_as(hidden), hidden], -1),)
        if not self.shape.attention:
            return (hidden,)
        weights = (self.query(hidden) @ memory.mT).masked_fill((source == PAD)[:, None], -1e4).softmax(-1)
        context = weights.to(memory.dtype) @ memory
        mixed = self.mix(torch.cat([context, hidden], -1)).tanh()
        return F.dropout(mixed, self.shape.dropout, self.training), context, weights

    def log_probabilities(self, source: Tensor, output: Tensor, *attended: Tensor) -> Tensor:
        logits = F.linear(output, self.output).float()
        if not self.shape.pointer:
            return logits.log_softmax(-1)
        context, weights = attended
        gate = self.gate(torch.cat([context, output], -1)).float().sigmoid()
        mixture = (gate * logits.softmax(-1)).scatter_add(2, source[:, None].expand_as(weights), (1 - gate) * weights)
        return (mixture + 1e-12).log()

    def forward(self, target: Tensor, source: Tensor, prefix: Tensor) -> Tensor:
        memory, state = self.encode(source)
        attended = self.attend(self.decoder(self.target(prefix), state)[0], memory, source)
        if not self.shape.pointer:
            return self.criterion(attended[0], self.output, target, self.shape.label_smoothing)
        loss = F.nll_loss(self.log_probabilities(source, *attended).flatten(0, 1), target.flatten(), ignore_index=PAD)
        weights = attended[2]
        return loss + self.shape.coverage * weights.minimum(weights.cumsum(1) - weights).sum(2).mean()


def narrowed(x: Tensor) -> Tensor:
    return x.bfloat16() if x.is_cuda else x


class Layer(nn.Module):
    def __init__(self, shape: Shape, decoder: bool):
        super().__init__()
        width, inner = shape.width, shape.feed_forward or 4 * shape.width
        self.heads, self.dropout = shape.heads, nn.Dropout(shape.dropout)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(2 + decoder))
        self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.up, self.down = nn.Linear(width, inner), nn.Linear(inner, width)
        if decoder:
            self.q, self.kv, self.cross_out = (nn.Linear(width, parts * width) for parts in (1, 2, 1))

    def attend(self, q: Tensor, k: Tensor, v: Tensor, queries: Tensor, keys: Tensor, causal: bool) -> Tensor:
        """`queries` and `keys` are sentence offsets for packed rows, and masks for padded ones."""
        q, k, v = (x.unflatten(-1, (self.heads, -1)) for x in (q, k, v))
        if q.dim() == 3:
            flash = torch.ops.aten._flash_attention_forward
            return flash(q, k, v, queries, keys, 128, 128, 0.0, causal, False)[0].flatten(-2)
        q, k, v = (x.transpose(1, 2) for x in (q, k, v))
        mask = None if causal else keys[:, None, None]
        return F.scaled_dot_product_attention(q, k, v, mask, is_causal=causal).transpose(1, 2).flatten(-2)

    def forward(self, x: Tensor, own: Tensor, memory: Tensor | None = None, other: Tensor | None = None) -> Tensor:
        q, k, v = self.qkv(self.norms[0](x)).chunk(3, -1)
        x = x + self.dropout(self.out(self.attend(q, k, v, own, own, memory is not None)))
        if memory is not None:
            k, v = self.kv(memory).chunk(2, -1)
            x = x + self.dropout(self.cross_out(self.attend(self.q(self.norms[2](x)), k, v, own, other, False)))
        return x + self.dropout(self.down(self.up(self.norms[1](x)).relu()))


class Transformer(nn.Module):
    """Pre-norm, with all embeddings tied."""

    def __init__(self, shape: Shape):
        super().__init__()
        self.shape, self.criterion, half = shape, cross_entropy, shape.width // 2
        self.output = nn.Parameter(torch.randn(shape.target_words, shape.width) * shape.width**-0.5)
        self.encoder = nn.ModuleList(Layer(shape, False) for _ in range(shape.encoder_layers))
        self.decoder = nn.ModuleList(Layer(shape, True) for _ in range(shape.decoder_layers))
        self.norms = nn.ModuleList(nn.LayerNorm(shape.width) for _ in range(2))
        angles = torch.arange(1024.0)[:, None] * 10000 ** (-torch.arange(half) / half)
        self.register_buffer("waves", torch.cat([angles.sin(), angles.cos()], -1))

    def embed(self, tokens: Tensor, positions: Tensor | None) -> Tensor:
        waves = self.waves[: tokens.size(-1)] if positions is None else self.waves[positions]
        x = F.embedding(tokens, self.output) * math.sqrt(self.shape.width) + waves
        return F.dropout(narrowed(x), self.shape.dropout)

    def forward(self, target: Tensor, source: Tensor, prefix: Tensor, *packing: Tensor) -> Tensor:
        source_spans, source_positions, spans, positions = packing or (source != PAD, None, prefix != PAD, None)
        memory = self.embed(source, source_positions)
        for layer in self.encoder:
            memory = layer(memory, source_spans)
        memory, x = narrowed(self.norms[0](memory)), self.embed(prefix, positions)
        for layer in self.decoder:
            x = layer(x, spans, memory, source_spans)
        return self.criterion(self.norms[1](x), self.output, target, self.shape.label_smoothing)


def build(shape: Shape) -> nn.Module:
    """A model whose call gives the loss of a batch."""
    # Stops glibc from unmapping large tensors, whose page faults would swamp the work on CPUs.
    trim_threshold, mmap_max = -1, -4
    for parameter, value in ((trim_threshold, -1), (mmap_max, 0)):
        ctypes.CDLL(None).mallopt(parameter, value)
    torch.backends.cuda.enable_cudnn_sdp(False)  # it plans again for every new shape
    model = (Transformer if shape.architecture == "transformer" else Lstm)(shape).to(DEVICE)
    parameters = sum(weights.numel() for weights in model.parameters())
    if not math.isclose(parameters, shape.parameters, rel_tol=0.01):  # only the biases may differ
        raise SystemExit(f"the baseline has {parameters:,} parameters, and Convoy's model has {shape.parameters:,}")
    return model


def mixed_precision() -> torch.autocast:
    return torch.autocast(DEVICE, torch.bfloat16, enabled=DEVICE == "cuda", cache_enabled=False)
