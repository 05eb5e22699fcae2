"""The motif network: a small CKN whose filters are one motif and its variants.

A positive has a site of one of the filters, or none. So a sequence's likelihood ratio is

    ratio = (1 + Σ gamma · occupancy) / (1 + Σ gamma)
    logit = stratum's logit + bias + log ratio.

Training maximises `score`, the log likelihood less a penalty on each filter's columns.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from cknseq.discovery.lbfgs import minimise
from cknseq.discovery.occupancy import MARGIN, Filter, NetworkInputs, softmax
from cknseq.enrichment.assignment import SiteAssignment
from cknseq.jit import compiled
from cknseq.motifs.information import information
from cknseq.motifs.matrix import Matrix

# The logistic loss learns nothing more from a site once that is certain, so on its own it leaves
# the letters of a long motif vague. So the log of a ratio beyond the knee counts as well.
KNEE = 10
COLUMN_COST, COLUMN_SCALE = 2, 0.5  # A Student's t prior: faint columns vanish, firm ones stay.
POSITION_PRECISION = 0.2  # The precision of a Gaussian prior on the filter's `position_logits`.
# These bound the time.
ROUNDS, CALLS, TOLERANCE = 4, 15, 0.5


class Loss(NamedTuple):
    """The −log likelihood in nats, and its gradients by the head and each sequence's sum."""

    value: float
    by_head: np.ndarray
    by_sums: np.ndarray


@dataclass(frozen=True, eq=False)
class MotifNetwork:
    """The filters of one motif and their head, on the windows that `assignment` leaves free.

    Attributes:
        occupancies: Shape (filters, sequences).
        head: Each filter's log gamma, and then the bias.
    """

    inputs: NetworkInputs
    assignment: SiteAssignment
    filters: tuple[Filter, ...]
    occupancies: np.ndarray
    head: np.ndarray

    @classmethod
    def empty(cls, inputs: NetworkInputs, assignment: SiteAssignment) -> Self:
        return cls(inputs, assignment, (), np.empty((0, len(inputs.shares))), np.zeros(1))

    @cached_property
    def gain(self) -> float:
        """The log likelihood, over that of the strata alone."""
        return -self._loss(self.occupancies, self.head).value

    @cached_property
    def score(self) -> float:
        return self.gain - sum(penalty(fitted)[0] for fitted in self.filters)

    @cached_property
    def sites(self) -> np.ndarray:
        """Each filter's excess sites: the positives that it explains, less those by chance."""
        weighted = np.exp(self.head[:-1, None]) * self.occupancies
        posteriors, signs = weighted / (1 + weighted.sum(0)), self.inputs.targets[2]
        chance = posteriors @ np.maximum(-signs, 0) / self.inputs.contrast.count
        return np.maximum(posteriors @ signs, 0) / np.maximum(1 - chance, 0.1)

    def with_filter(self, added: Filter) -> Self:
        occupancy = self.inputs.windows(added.preimage, self.assignment).forward(added)[0]
        log_gamma = np.log((1 + np.exp(self.head[:-1]).sum()) / 5)
        return replace(
            self,
            filters=(*self.filters, added),
            occupancies=np.vstack([self.occupancies, occupancy]),
            head=np.insert(self.head, -1, log_gamma),
        )._with_best_head()

    def without(self, number: int) -> Self:
        return replace(
            self,
            filters=self.filters[:number] + self.filters[number + 1 :],
            occupancies=np.delete(self.occupancies, number, 0),
            head=np.delete(self.head, number),
        )._with_best_head()

    def trained(self, number: int, rounds: int = ROUNDS) -> Self:
        """The network with one filter and the head fitted. Each round finds the windows anew."""
        network = self
        for _ in range(rounds):
            before, network = network, network._trained_once(number)
            if network.score - before.score < 2 + 0.02 * network.score:
                break
        return network

    def _loss(self, occupancies: np.ndarray, head: np.ndarray) -> Loss:
        targets, gammas, bias = self.inputs.targets, np.exp(head[:-1]), head[-1]
        sums, total = np.dot(gammas, occupancies), 1 + gammas.sum()
        terms = np.empty((4, len(sums)))
        _loss_terms(sums, targets, total, np.exp(bias), terms)
        (logistic, generative), (errors, by_sums) = np.log(terms[:2], out=terms[:2]), terms[2:]
        value = logistic.sum() - targets[2] @ generative - self.inputs.contrast.count * bias
        by_gammas = occupancies @ by_sums
        by_gammas -= (by_sums.sum() + gammas @ by_gammas) / total
        return Loss(value, np.append(gammas * by_gammas, errors.sum()), by_sums)

    @property
    def _head_curvatures(self) -> np.ndarray:
        shares = softmax(np.append(self.head[:-1], 0))[:-1]
        return 1 + 0.5 * self.inputs.contrast.count * np.append(shares * (1 - shares), 1)

    def _with_best_head(self) -> Self:
        def objective(head: np.ndarray) -> tuple[float, np.ndarray]:
            return self._loss(self.occupancies, head)[:2]

        head = minimise(objective, self.head, self._head_curvatures, TOLERANCE, CALLS)
        return replace(self, head=head)

    def _trained_once(self, number: int) -> Self:
        """Pad the filter, fit it, and cut off the columns that say nothing."""
        start, occupancies = self.filters[number].padded(MARGIN), self.occupancies.copy()
        windows = self.inputs.windows(self.filters[number].preimage, self.assignment, MARGIN)

        def parts(point: np.ndarray) -> tuple[Filter, np.ndarray]:
            size, head = start.weights.size, len(point) - len(self.head)
            weights = point[:size].reshape(start.weights.shape)
            return start._replace(weights=weights, position_logits=point[size:head]), point[head:]

        def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
            fitted, head = parts(point)
            occupancies[number], odds = windows.forward(fitted)
            loss, (cost, prior) = self._loss(occupancies, head), penalty(fitted)
            gradient = windows.backward(fitted, odds, loss.by_sums * np.exp(head[number])) + prior
            if start.is_palindrome:  # Flat weights, reversed, are the reverse complement.
                by_weights = gradient[: start.weights.size]
                by_weights[:] = (by_weights + by_weights[::-1]) / 2
            return loss.value + cost, np.concatenate([gradient, loss.by_head])

        point = np.r_[start.weights.ravel(), start.position_logits, self.head]
        curvatures = np.r_[_curvatures(start, self.sites[number]), self._head_curvatures]
        fitted, head = parts(minimise(objective, point, curvatures, TOLERANCE, CALLS))
        span = fitted.span(information(fitted.preimage))
        blanked, filters = np.zeros_like(fitted.weights), list(self.filters)
        blanked[span] = fitted.weights[span]
        occupancies[number] = windows.forward(fitted._replace(weights=blanked))[0]
        filters[number] = fitted._replace(weights=fitted.weights[span])
        return replace(self, filters=tuple(filters), occupancies=occupancies, head=head)


@compiled
def _loss_terms(
    sums: np.ndarray, targets: np.ndarray, total: float, factor: float, terms: np.ndarray
) -> None:
    """For each sequence: the exponentials of the two losses, the error, and the slope by its sum.

    numpy takes the logarithms, since it has them for vectors.
    """
    for row in range(len(sums)):
        label, prior_odds, sign = targets[0, row], targets[1, row], targets[2, row]
        ratio = (1 + sums[row]) * (1 / total)
        odds = prior_odds * ratio * factor
        error = odds / (1 + odds) - label
        terms[0, row] = (1 + odds) / ((1 + prior_odds) * (ratio if label else 1.0))
        terms[1, row] = (KNEE + ratio) * (1 / (KNEE + 1))
        terms[2, row] = error
        terms[3, row] = (error - sign * ratio / (KNEE + ratio)) / (1 + sums[row])


def penalty(fitted: Filter) -> tuple[float, np.ndarray]:
    """A filter's −log prior, and its gradient by the weights and then the position logits."""
    weights, sizes = _columns(fitted)
    position_logits = fitted.position_logits - Filter._field_defaults["position_logits"]
    cost = COLUMN_COST / (1 + fitted.is_palindrome)
    value = cost * np.log(sizes / COLUMN_SCALE**2).sum()
    gradient = (2 * cost * weights / sizes).ravel(), POSITION_PRECISION * position_logits
    return value + POSITION_PRECISION / 2 * position_logits @ position_logits, np.concatenate(
        gradient
    )


def _columns(fitted: Filter) -> tuple[Matrix, Matrix]:
    weights = fitted.weights - fitted.weights.sum(1, keepdims=True) / fitted.weights.shape[1]
    return weights, COLUMN_SCALE**2 + np.square(weights).sum(1, keepdims=True)


def _curvatures(start: Filter, sites: float) -> np.ndarray:
    """About the diagonal of Fisher's information, which gives the first steps their size."""
    counts = 0.7 * sites * start.preimage * (1 - start.preimage)
    weights = counts + 2 * COLUMN_COST / _columns(start)[1]
    return np.r_[weights.ravel(), np.full(len(start.position_logits), 0.5 + sites / 40)]
