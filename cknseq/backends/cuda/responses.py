"""Kernels for the responses √k · exp(α (cos(z, x) − 1)) of windows x to unit anchors z.

A program takes some windows as one-hot rows, multiplies them with a block of anchors, and reduces
the responses at once, so that they never reach memory. The minus strand is read backwards from
the same codes. An anchor's entries are in torch's order, (letter, position).
"""

# mypy: allow-untyped-decorators

from typing import Any

import triton
import triton.language as tl

WINDOWS = 32  # That a program takes at a time.


def layer_constants(filters: int, width: int) -> dict[str, Any]:
    """What the kernels are compiled for. Triton's arrays have powers of two as their sizes."""
    return {
        "width": width,
        "padded_width": triton.next_power_of_2(width),
        "block": 32 if filters <= 32 or width > 16 else 64,
    }


@triton.jit
def anchor_entries(width: tl.constexpr, padded_width: tl.constexpr) -> tuple[tl.tensor, ...]:
    """For each entry of a padded anchor: its letter, position and index, and whether it exists."""
    letters = tl.arange(0, 4 * padded_width) // padded_width
    positions = tl.arange(0, 4 * padded_width) % padded_width
    return letters, positions, letters * width + positions, positions < width


@triton.jit
def load_anchors(
    anchors: tl.tensor,
    rows: tl.tensor,
    filters: tl.tensor,
    width: tl.constexpr,
    padded_width: tl.constexpr,
) -> tl.tensor:
    _, _, entries, exists = anchor_entries(width, padded_width)
    is_inside = (rows < filters)[:, None] & exists[None, :]
    return tl.load(anchors + rows[:, None] * 4 * width + entries[None, :], is_inside, 0.0)


@triton.jit
def _respond(
    anchors: tl.tensor,
    codes: tl.tensor,
    starts: tl.tensor,
    end: tl.tensor,
    is_minus: tl.tensor,
    alpha: tl.tensor,
    width: tl.constexpr,
    padded_width: tl.constexpr,
) -> tuple[tl.tensor, ...]:
    """The responses (filters, windows), the one-hot windows, and which have known letters only."""
    letters, positions, _, exists = anchor_entries(width, padded_width)
    letters = tl.where(is_minus, 3 - letters, letters)
    positions = tl.where(is_minus, width - 1 - positions, positions)
    is_inside = (starts + width <= end)[:, None] & exists[None, :]
    found = tl.load(codes + starts[:, None] + positions[None, :], is_inside, 4)
    one_hot = (found == letters[None, :]).to(tl.float32)
    is_known = tl.sum(one_hot, 1) == width
    # One pass in TF32 keeps 10 bits, and the exponential would magnify the error.
    products = tl.dot(anchors, tl.trans(one_hot), input_precision="tf32x3")
    responses = width**0.5 * tl.exp(alpha * (products * width**-0.5 - 1))
    return tl.where(is_known[None, :], responses, 0.0), one_hot, is_known


@triton.jit(do_not_specialize=["filters", "strands"])
def pool(
    anchors: tl.tensor,
    codes: tl.tensor,
    offsets: tl.tensor,
    step: tl.tensor,
    means: tl.tensor,
    slopes: tl.tensor,
    filters: tl.tensor,
    strands: tl.tensor,
    alpha: tl.tensor,
    width: tl.constexpr,
    padded_width: tl.constexpr,
    block: tl.constexpr,
    windows: tl.constexpr = WINDOWS,
) -> None:
    """Mean responses (strands of all sequences, filters), on a grid of (strands, blocks).

    In training, `step` points to the number of the batch, and `slopes` gets each mean's gradient
    by its anchor, as (filters, strands of the batch, entries). Otherwise both are None.
    """
    strand, count = tl.program_id(0), tl.num_programs(0)
    rows = tl.program_id(1) * block + tl.arange(0, block)
    block_anchors = load_anchors(anchors, rows, filters, width, padded_width)
    sequence = strand // strands
    if step is not None:
        sequence += tl.load(step) * (count // strands)
    first, end = tl.load(offsets + sequence), tl.load(offsets + sequence + 1)
    sums, known = tl.zeros([block], tl.float32), 0.0
    by_entry = tl.zeros([block, 4 * padded_width], tl.float32)
    for start in range(first, end - width + 1, windows):
        starts, is_minus = start + tl.arange(0, windows), strand % strands == 1
        responses, one_hot, is_known = _respond(
            block_anchors, codes, starts, end, is_minus, alpha, width, padded_width
        )
        sums += tl.sum(responses, 1)
        known += tl.sum(is_known.to(tl.float32))
        if slopes is not None:
            by_entry += tl.dot(responses, one_hot, input_precision="tf32x3")
    share = 1 / tl.maximum(known, 1.0)
    tl.store(means + strand * filters + rows, sums * share, rows < filters)
    if slopes is not None:
        _, _, entries, exists = anchor_entries(width, padded_width)
        places = (rows[:, None] * count + strand) * 4 * width + entries[None, :]
        is_inside = (rows < filters)[:, None] & exists[None, :]
        tl.store(slopes + places, by_entry * (share * alpha * width**-0.5), is_inside)


@triton.jit(do_not_specialize=["filters", "length"])
def weigh_kmers(
    anchors: tl.tensor,
    head: tl.tensor,
    codes: tl.tensor,
    weights: tl.tensor,
    filters: tl.tensor,
    length: tl.tensor,
    alpha: tl.tensor,
    width: tl.constexpr,
    padded_width: tl.constexpr,
    block: tl.constexpr,
    windows: tl.constexpr = WINDOWS,
) -> None:
    """The head on each window's responses, as (strands, windows). The grid is (parts, strands)."""
    starts, strand = tl.program_id(0) * windows + tl.arange(0, windows), tl.program_id(1)
    sums, count = tl.zeros([windows], tl.float32), length - width + 1
    for first in range(0, filters, block):
        rows = first + tl.arange(0, block)
        block_anchors = load_anchors(anchors, rows, filters, width, padded_width)
        responses, _, _ = _respond(
            block_anchors, codes, starts, length, strand == 1, alpha, width, padded_width
        )
        sums += tl.sum(responses * tl.load(head + rows, rows < filters, 0.0)[:, None], 0)
    tl.store(weights + strand * count + starts, sums, starts < count)
