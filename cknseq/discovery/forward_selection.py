"""Forward selection of motifs: each new one is fitted to what the earlier ones leave."""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from cknseq.discovery.blends import blended_motifs
from cknseq.discovery.naming import SAME_MOTIF
from cknseq.discovery.network import MotifNetwork
from cknseq.discovery.occupancy import Filter, NetworkInputs
from cknseq.discovery.words import enriched_words
from cknseq.enrichment.assignment import SiteAssignment
from cknseq.enrichment.matrix_scan import MARGIN_BITS, MatrixScan
from cknseq.motifs.alignment import as_palindrome, whole_correlation
from cknseq.motifs.matrix import Matrix
from cknseq.motifs.scoring import with_floor
from cknseq.threads import map_in_threads

VARIANT_GAIN = 0.05  # Of a network's score. With many sites, any flaw of a matrix is significant.
# These bound the time, and have no bearing on validity.
MIN_SEED_BITS, MIN_GAIN, MAX_FAILURES = 10, 20, 3


def are_related(first: Matrix, second: Matrix, both_strands: bool) -> bool:
    """Whether one lies within the other, as a half-site does in a dimer."""
    pairs = (first, second), (second, first)
    return any(whole_correlation(*pair, both_strands) >= SAME_MOTIF for pair in pairs)


@dataclass(eq=False)
class ForwardSelection:
    """Fits a motif network to the seed that is most enriched outside all earlier sites, in turn.

    Attributes:
        wanted: It ends when so many filters have paid their penalty.
        networks: Also those that have not. The test may still find them significant.
        tried: How many seeds were trained.
    """

    inputs: NetworkInputs
    wanted: int
    threads: int = 1
    networks: list[MotifNetwork] = field(default_factory=list)
    tried: int = 0

    def __post_init__(self) -> None:
        self._assignment = SiteAssignment.empty(self.inputs.contrast)
        self._found = 0
        self._spent: set[bytes] = set()

    @property
    def filters(self) -> list[Filter]:
        return [fitted for network in self.networks for fitted in network.filters]

    def run(self, preimages: Sequence[Matrix]) -> None:
        """Try the pre-images and the enriched words as seeds.

        A strong motif hides other words, so they are counted anew for as long as a pass finds any.
        """
        before = -1
        while before < self._found < self.wanted and self.tried - self._found < 2 * MAX_FAILURES:
            before = self._found
            words = enriched_words(self.inputs.contrast, self._assignment.free, self.threads)
            self._pass([seed for seed in (*preimages, *words) if seed.tobytes() not in self._spent])
            preimages = []

    def _pass(self, seeds: list[Matrix]) -> None:
        starts, failures = [Filter.of(seed) for seed in seeds], 0
        scan = partial(MatrixScan.of, contrast=self.inputs.contrast)
        scans = map_in_threads(scan, [start.preimage for start in starts], self.threads)
        # Assigned sites only lower an enrichment, so only the head of the queue is scored again.
        queue = [(-math.inf, number, -1) for number in range(len(scans))]
        while queue and self._found < self.wanted and failures < MAX_FAILURES:
            _, number, scored_at = heapq.heappop(queue)
            if scored_at == self.tried:
                is_new = self._try(starts[number])
                self._found, failures = self._found + is_new, failures + (not is_new)
                continue
            bits = scans[number].against(self._assignment, MARGIN_BITS).enrichment.bits
            if bits >= MIN_SEED_BITS:
                heapq.heappush(queue, (-bits, number, self.tried))

    def _try(self, start: Filter) -> bool:
        """Fit one seed and assign its sites. Tells whether it gives a new motif or variant."""
        self.tried += 1
        self._spent.add(start.seed.tobytes())
        empty = MotifNetwork.empty(self.inputs, self._assignment.snapshot())
        network = empty.with_filter(start).trained(0)
        if network.gain < MIN_GAIN:
            return False
        if (number := self._relative_of(network.filters[0])) is None:
            self.networks.append(network := _unblended(_tied(network)))
            is_new = network.score > 0
        else:
            joint = _joined(self.networks[number], network)
            if is_new := joint is not self.networks[number]:
                self.networks[number] = network = joint
        for fitted in network.filters:
            scan = MatrixScan.of(with_floor(fitted.preimage), self.inputs.contrast)
            scan.assign(self._assignment, self.tried, None if network.score > 0 else scan.threshold)
        return is_new

    def _relative_of(self, new: Filter) -> int | None:
        both_strands = self.inputs.contrast.finder.both_strands
        for number, network in enumerate(self.networks):
            olds = (fitted.preimage for fitted in network.filters)
            related = (are_related(new.preimage, old, both_strands) for old in olds)
            if network.score > 0 and any(related):
                return number
        return None


def _tied(network: MotifNetwork) -> MotifNetwork:
    """The network with its filter tied to its reverse complement, if that scores higher.

    A palindrome has half as many columns to pay for, and twice the sites to learn them from.
    """
    (single,), both_strands = network.filters, network.inputs.contrast.finder.both_strands
    if not both_strands or (matrix := as_palindrome(single.preimage)) is None:
        return network
    tied = network.without(0).with_filter(
        single._replace(weights=np.log(matrix), is_palindrome=True)
    )
    return tied.trained(0) if tied.score > network.score else network


def _unblended(network: MotifNetwork) -> MotifNetwork:
    """The network with any filter that blends two motifs split in two, if that pays."""
    for number, fitted in enumerate(network.filters):
        scan = MatrixScan.of(with_floor(fitted.preimage), network.inputs.contrast).against(
            network.assignment, 0
        )
        if not (parts := blended_motifs(scan)):
            continue
        split = network.without(number)
        for part in parts:
            split = split.with_filter(fitted._replace(weights=np.log(part), is_palindrome=False))
        split = split.trained(len(split.filters) - 2).trained(len(split.filters) - 1)
        if split.score > network.score + VARIANT_GAIN * abs(network.score):
            return _unblended(split)
    return network


def _joined(old: MotifNetwork, new: MotifNetwork) -> MotifNetwork:
    """The best of three: the old network, with the new filter added, or with it in first place."""
    if new.score <= VARIANT_GAIN * old.score:
        return old
    last = len(old.filters)
    both = old.with_filter(new.filters[0]).trained(last).trained(0, 2)
    if both.score < old.score:
        return old
    replaced = both.without(0).trained(last - 1, 1) if both.sites[last] > both.sites[0] else old
    simpler = max(old, replaced, key=lambda network: network.score)
    return both if both.score > (1 + VARIANT_GAIN) * simpler.score else simpler
