"""Our transformer, in plain PyTorch. The tuned kernels compute the same, and are tested against it.

It is GPT-2, with the names and shapes of GPT-2's weights, and with three options: rotary or abacus positions, a short
convolution before each attention, and loops over the layers. The first weights are drawn in `gpt2.py`, so that both
back ends start alike.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn
from torch.nn import functional

from alchemy_models.gpt2 import Sizes
from alchemy_models.neox import ROPE_BASE


@dataclass
class BlockCache:
    """What one block remembers of the tokens so far, so that decoding need not compute them again."""

    keys: Tensor | None = None
    values: Tensor | None = None
    conv_inputs: Tensor | None = None
    """Those of the last tokens, as far back as the convolution reaches."""


@dataclass
class DecodingCache:
    """What a model remembers of the tokens so far. Start with an empty one, and pass it along with each new token."""

    length: int = 0
    run: Tensor | int = 0
    """For abacus positions, how many atoms each row ends in: (batch, 1)."""
    blocks: dict[int, BlockCache] = field(default_factory=dict)
    """By depth, so that a block has one for each loop."""

    def of_block(self, depth: int) -> BlockCache:
        return self.blocks.setdefault(depth, BlockCache())


class Linear(nn.Module):
    """A linear layer whose weight is (inputs, outputs), as GPT-2 stores it."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(inputs, outputs))
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, x: Tensor) -> Tensor:
        return functional.linear(x, self.weight.T, self.bias)


class Convolution(nn.Module):
    """For each channel, a weighted sum over the last few tokens. The last weight is that of the token itself."""

    def __init__(self, width: int, span: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(width, span))

    def forward(self, x: Tensor, cache: BlockCache) -> Tensor:
        batch, time, width = x.shape
        span = self.weight.shape[1]
        earlier = cache.conv_inputs
        if earlier is None:
            earlier = x.new_zeros(batch, span - 1, width)
        inputs = torch.cat([earlier, x], dim=1)
        cache.conv_inputs = inputs[:, time:]

        by_channel = functional.conv1d(inputs.transpose(1, 2), self.weight[:, None], groups=width)
        return by_channel.transpose(1, 2)


def rotary_angles(positions: Tensor, head_size: int) -> Tensor:
    """The angle by which each pair of a head's numbers is turned at each position: (time, head_size / 2)."""
    exponents = torch.arange(0, head_size, 2, device=positions.device) / head_size
    return positions[:, None] * ROPE_BASE**-exponents


def rotate(x: Tensor, angles: Tensor) -> Tensor:
    """Turn queries or keys. A pair is one number from each half of a head."""
    first, second = x.chunk(2, dim=-1)
    cos = angles.cos()
    sin = angles.sin()
    return torch.cat([first * cos - second * sin, second * cos + first * sin], dim=-1).to(x.dtype)


def places_in_runs(is_atom: Tensor, earlier: Tensor | int) -> Tensor:
    """Each atom's place in its run, from 1, and 0 for other tokens. The rows go on from runs of `earlier` atoms."""
    atoms_so_far = earlier + is_atom.cumsum(dim=1)
    before_run = atoms_so_far.masked_fill(is_atom, 0).cummax(dim=1).values
    return atoms_so_far - before_run


class Attention(nn.Module):
    """Causal self-attention with several heads."""

    def __init__(self, sizes: Sizes, dropout: float) -> None:
        super().__init__()
        self.heads = sizes.heads
        self.dropout = dropout
        self.c_attn = Linear(sizes.width, 3 * sizes.width)
        self.c_proj = Linear(sizes.width, sizes.width)

    def forward(self, x: Tensor, angles: Tensor | None, cache: BlockCache) -> Tensor:
        batch, time, width = x.shape
        projected = self.c_attn(x).view(batch, time, 3, self.heads, width // self.heads)
        queries, keys, values = (part.transpose(1, 2) for part in projected.unbind(2))  # (batch, heads, time, size)
        if angles is not None:
            queries = rotate(queries, angles)
            keys = rotate(keys, angles)

        visible = None
        if cache.keys is not None and cache.values is not None:
            earlier = cache.keys.shape[2]
            visible = torch.ones(time, earlier + time, dtype=torch.bool, device=x.device).tril(earlier)
            keys = torch.cat([cache.keys, keys], dim=2)
            values = torch.cat([cache.values, values], dim=2)
        cache.keys = keys
        cache.values = values

        dropout = self.dropout if self.training else 0.0
        mixed = functional.scaled_dot_product_attention(
            queries, keys, values, attn_mask=visible, dropout_p=dropout, is_causal=visible is None
        )
        output: Tensor = self.c_proj(mixed.transpose(1, 2).reshape(batch, time, width))
        return output


class FeedForward(nn.Module):
    """Two linear layers, four times as wide between them."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.c_fc = Linear(width, 4 * width)
        self.c_proj = Linear(4 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        output: Tensor = self.c_proj(functional.gelu(self.c_fc(x), approximate="tanh"))
        return output


class Block(nn.Module):
    """Attention, and then a feed-forward layer. Each reads the normed residual stream, and adds to it."""

    def __init__(self, sizes: Sizes, dropout: float) -> None:
        super().__init__()
        self.ln_1 = nn.LayerNorm(sizes.width)
        self.conv = Convolution(sizes.width, sizes.conv) if sizes.conv else None
        self.attn = Attention(sizes, dropout)
        self.ln_2 = nn.LayerNorm(sizes.width)
        self.mlp = FeedForward(sizes.width)
        self.drop = nn.Dropout(dropout)

    def forward(self, stream: Tensor, angles: Tensor | None, cache: BlockCache) -> Tensor:
        x = self.ln_1(stream)
        if self.conv is not None:
            x = x + self.conv(x, cache)
        stream = stream + self.drop(self.attn(x, angles, cache))
        output: Tensor = stream + self.drop(self.mlp(self.ln_2(stream)))
        return output


class Body(nn.Module):
    """The embeddings and the blocks. Without positions, their table `wpe` is all zeros, and is not trained."""

    is_atom: Tensor | None

    def __init__(self, sizes: Sizes, dropout: float, is_atom: Tensor | None) -> None:
        super().__init__()
        self.register_buffer("is_atom", is_atom, persistent=False)
        self.loops = sizes.loops.most
        self.head_size = sizes.width // sizes.heads
        self.wte = nn.Embedding(sizes.vocabulary, sizes.width)
        self.wpe = None if sizes.rotary else nn.Embedding(sizes.positions, sizes.width)
        self.drop = nn.Dropout(dropout)
        self.h = nn.ModuleList(Block(sizes, dropout) for _ in range(sizes.layers))
        self.ln_f = nn.LayerNorm(sizes.width)

    def forward(
        self, tokens: Tensor, cache: DecodingCache | None, loops: int | None, offsets: Tensor | None = None
    ) -> list[Tensor]:
        """The residual stream after the embedding, and after each block of each loop."""
        positions = self._positions(tokens, cache or DecodingCache(), offsets)
        embedded = self.wte(tokens)
        angles = None
        if self.wpe is None:
            angles = rotary_angles(positions, self.head_size)
        else:
            embedded = embedded + self.wpe(positions)
        embedded = self.drop(embedded)

        streams = [embedded]
        for loop in range(loops or self.loops):
            stream = streams[-1] + embedded if loop else embedded
            for block in self.h:
                block_cache = cache.of_block(len(streams) - 1) if cache else BlockCache()
                stream = block(stream, angles, block_cache)
                streams.append(stream)
        return streams

    def _positions(self, tokens: Tensor, cache: DecodingCache, offsets: Tensor | None) -> Tensor:
        """The position of each token: (time), or with abacus (batch, time). The cache moves on by these tokens."""
        start = cache.length
        cache.length += tokens.shape[1]
        if self.is_atom is None:
            return torch.arange(start, cache.length, device=tokens.device)

        is_atom = self.is_atom[tokens]
        places = places_in_runs(is_atom, cache.run)
        cache.run = places[:, -1:]
        return places if offsets is None else places + is_atom * offsets[:, None]


def _likeliest(logits: Tensor, position: int) -> Tensor:
    return logits.argmax(dim=1)


class Transformer(nn.Module):
    """A causal language model. It takes no mask, so rows of different lengths are padded on the right.

    For abacus positions, `is_atom` has a flag for each token of the vocabulary. `loops` is by default the most that
    the model is trained with.
    """

    def __init__(self, sizes: Sizes, dropout: float = 0.0, is_atom: Tensor | None = None) -> None:
        super().__init__()
        self.sizes = sizes
        self.transformer = Body(sizes, dropout, is_atom)

    def forward(
        self,
        tokens: Tensor,
        cache: DecodingCache | None = None,
        *,
        loops: int | None = None,
        offsets: Tensor | None = None,
    ) -> Tensor:
        """From tokens (batch, time) to the logits of each next token, (batch, time, vocabulary).

        `offsets` (batch) are added to the abacus positions of each row's atoms.
        """
        return self._logits(self.transformer(tokens, cache, loops, offsets)[-1])

    def residuals(self, tokens: Tensor, *, loops: int | None = None) -> list[Tensor]:
        """The residual stream (batch, time, width) after the embedding and each block, before the final norm."""
        streams: list[Tensor] = self.transformer(tokens, None, loops)
        return streams

    @torch.no_grad()
    def generate(
        self,
        tokens: Tensor,
        max_new_tokens: int,
        stops: Sequence[int] = (),
        pick: Callable[[Tensor, int], Tensor] = _likeliest,
        *,
        loops: int | None = None,
    ) -> Tensor:
        """Extend rows that have no padding, until each has one of `stops` among its new tokens, or the context is full.

        `pick` chooses the next tokens, given their logits and their position. A row that has stopped goes on with the
        others.
        """
        cache = DecodingCache()
        stop_tokens = torch.tensor(stops, dtype=tokens.dtype, device=tokens.device)
        has_stopped = torch.zeros(len(tokens), dtype=torch.bool, device=tokens.device)
        start = tokens.shape[1]
        for position in range(start, min(start + max_new_tokens, self.sizes.context)):
            stream = self.transformer(tokens[:, cache.length :], cache, loops)[-1]
            picked = pick(self._logits(stream[:, -1]), position)
            tokens = torch.column_stack([tokens, picked])
            has_stopped |= torch.isin(picked, stop_tokens)
            if has_stopped.all():
                break
        return tokens

    def _logits(self, stream: Tensor) -> Tensor:
        """The head, which shares its weight with the embedding of the tokens."""
        return functional.linear(self.transformer.ln_f(stream), self.transformer.wte.weight)
