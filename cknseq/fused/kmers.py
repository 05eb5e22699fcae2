"""A one-layer model as a weight for each k-mer: a strand's score is their mean plus the bias."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count

import numpy as np
import torch
from torch import Tensor

from cknseq.core import Exponential, KernelLayer, Signal
from cknseq.fused.backend import Backend
from cknseq.fused.lanes import LANES, prefetch
from cknseq.fused.letters import LetterLayer
from cknseq.fused.pooling import weigh_windows
from cknseq.fused.tables import Floats, Layout, response_tables
from cknseq.jit import compiled
from cknseq.sequences.alphabet import Codes

# From codes to (strands, k-mers). A k-mer with an unknown letter weighs 0.
Weigher = Callable[[Codes], Floats]

WIDEST_TABLE = 12

_CELLS_AT_ONCE = 2**22
_ROWS, _AHEAD = 256, 64


@torch.no_grad()
def make_weigher(
    layer: LetterLayer, head: Tensor, strands: int, backend: Backend, letters: int
) -> Weigher:
    """The quickest way to weigh about so many letters. It may be called from several threads."""
    anchors = layer.letter_products()
    views, width = [anchors, anchors.flip(1, 2)][:strands], anchors.shape[2]
    has_table = anchors.shape[1] == 4 and width <= WIDEST_TABLE and backend.device == "cpu"
    if has_table and letters >= 4**width // 4:
        return partial(_look_up, kmer_table(layer, views, head), width)
    if backend.name == "reference":
        return partial(_weigh_plainly, layer, head.detach(), strands, anchors.shape[1])
    assert isinstance(layer.kernel, Exponential)
    layout = Layout(width, anchors.shape[1])
    tables = [response_tables(view.numpy(), layer.kernel.alpha, layout) for view in views]
    padded = np.pad(head.detach().numpy(), (0, -len(head) % LANES))
    return partial(_weigh_by_groups, tables, layout, padded)


@torch.no_grad()
def kmer_table(layer: KernelLayer, views: list[Tensor], head: Tensor) -> Floats:
    """Shape (k-mers in alphabetical order, views), for each view of the unit anchors."""
    width = views[0].shape[2]
    # numpy asks for huge pages, without which random look-ups are several times slower.
    table = np.empty((4 ** (width // 2), 4 ** (width - width // 2), len(views)), np.float32)
    for first, parts in zip(
        count(0, _ROWS), zip(*(_rows(layer, one, head) for one in views), strict=True)
    ):
        _interleave(
            tuple(part.numpy().ravel() for part in parts), table[first : first + _ROWS].ravel()
        )
    return table.reshape(-1, len(views))


def _rows(layer: KernelLayer, anchors: Tensor, head: Tensor) -> Iterator[Tensor]:
    """The weights of k-mers, by their first half and their second, `_ROWS` rows at a time."""
    width = anchors.shape[2]
    left, right = map(partial_sums, (anchors / math.sqrt(width)).tensor_split([width // 2], dim=2))
    head = head * math.sqrt(width)
    if not isinstance(layer.kernel, Exponential):
        return (
            torch.stack([layer.kernel(row + right) @ head for row in part])
            for part in left.split(_ROWS)
        )
    # Each half's peak is taken out, so that neither factor leaves the range of a float.
    peaks = right.amax(0)
    seconds = (layer.kernel.alpha * (right - peaks)).exp().T
    return (part @ seconds for part in (layer.kernel(left + peaks) * head).split(_ROWS))


@compiled
def _interleave(parts: tuple[Floats, ...], target: Floats) -> None:
    for index in range(len(parts[0])):
        for part in range(len(parts)):
            target[np.uintp(len(parts) * index + part)] = parts[part][index]


def partial_sums(anchors: Tensor) -> Tensor:
    """From (filters, 4, positions) to each word's dot products, as (4 ** positions, filters)."""
    sums = anchors.new_zeros(1, len(anchors))
    for column in anchors.permute(2, 1, 0):
        sums = (sums[:, None] + column).flatten(0, 1)
    return sums


@compiled
def _look_up(table: Floats, width: int, codes: Codes) -> Floats:
    """Both strands lie in one cache line, which is asked for well before it is read."""
    weights = np.empty((table.shape[1], max(len(codes) - width + 1, 0)), np.float32)
    plus, minus, last = weights[0], weights[len(weights) - 1], table.shape[1] - 1
    if not len(plus):
        return weights
    waiting, word = np.zeros(_AHEAD, np.uintp), 0
    for position in range(len(codes) + _AHEAD):
        slot, window = np.uintp(position) % np.uintp(_AHEAD), position - _AHEAD - width + 1
        if window >= 0:
            plus[window], minus[window] = (
                table[waiting[slot], 0],
                table[waiting[slot], np.uintp(last)],
            )
        word = (4 * word + (codes[np.uintp(min(position, len(codes) - 1))] & 3)) & (len(table) - 1)
        waiting[slot] = word
        prefetch(table, word * table.shape[1])
    for position in range(len(codes)):
        if codes[position] > 3:
            weights[:, max(position - width + 1, 0) : position + 1] = 0
    return weights


def _weigh_by_groups(tables: list[Floats], layout: Layout, head: Floats, codes: Codes) -> Floats:
    rows = layout.rows(codes)
    weights = np.zeros((len(tables), max(len(codes) - layout.width + 1, 0)), np.float32)
    for strand, own in zip(weights, tables, strict=True):
        weigh_windows(own, layout.starts, rows, head, strand)
    return weights


@torch.no_grad()
def _weigh_plainly(
    layer: KernelLayer, head: Tensor, strands: int, letters: int, codes: Codes
) -> Floats:
    width, step = layer.patch_size[0], _CELLS_AT_ONCE // max(len(head), 32)
    weights = np.zeros((strands, max(len(codes) - width + 1, 0)), np.float32)
    for start in range(0, weights.shape[1], step):
        piece = codes[start : start + step + width - 1]
        encoded = (torch.tensor(piece) == torch.arange(letters)[:, None])[None].to(head)
        encoded = torch.cat([encoded, encoded.flip(1, 2)][:strands])
        found = (head @ layer.responses(Signal(encoded, encoded.any(1))).values).cpu()
        found[1:] = found[1:].flip(1)
        weights[:, start : start + step] = found.numpy()
    return weights
