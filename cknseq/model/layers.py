"""The first layer of a sequence model."""

from torch import Tensor

from cknseq.core import DotProductKernel, KernelLayer, Signal


class LetterLayer(KernelLayer):
    """A kernel layer on one-hot letters, each of which may stand for a unit vector.

    Args:
        embedding: Shape (letters, letters), or `None` for the one-hot vectors themselves.
    """

    embedding: Tensor | None

    def __init__(
        self,
        letters: int,
        filters: int,
        width: int,
        kernel: DotProductKernel,
        embedding: Tensor | None,
    ) -> None:
        super().__init__(letters, filters, width, kernel)
        self.register_buffer("embedding", embedding)

    def embed(self, one_hot: Tensor) -> Tensor:
        return one_hot if self.embedding is None else self.embedding.T @ one_hot

    def responses(self, signal: Signal) -> Signal:
        return super().responses(Signal(self.embed(signal.values), signal.mask))

    def letter_products(self) -> Tensor:
        """Shape (filters, letters, width): each unit anchor's product with each letter."""
        anchors = self.unit_anchors()
        return anchors if self.embedding is None else self.embedding @ anchors


def as_signal(one_hot: Tensor) -> Signal:
    """One-hot input (batch, letters, length) as a signal that masks its all-zero columns."""
    return Signal(one_hot, one_hot.ne(0).any(dim=1))
