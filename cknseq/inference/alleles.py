"""From variants to a window around each allele, or to the reason why there is none."""

import logging
import operator
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from cknseq.errors import DataError
from cknseq.formats.genome import Genome
from cknseq.formats.variants import NO_BASES, UNPLACED, Variant
from cknseq.limits import WINDOW_RANGE
from cknseq.sequences import DNA, MISSING, Codes, Indices, Sequences
from cknseq.sequences.chromosome_names import chromosome_keys
from cknseq.sequences.regions import some_names
from cknseq.site_search.alleles import Allele

log = logging.getLogger(__name__)

OK = "ok"
UNKNOWN_LETTERS = "unknown_letters"

# Another assembly is assumed if REF mismatches reach a count and exceed its fraction.
_MISMATCH_LIMITS = (5, 0.5), (20, 0.1)
_BASES = re.compile(r"[A-Za-z]+|-")
_KNOWN = re.compile(r"[ACGTUacgtu]+|-")
_SPECIAL = {"*": "spanning_deletion", ".": "no_alt", "": "no_alt", "0": "no_alt"}


class Alleles(NamedTuple):
    """A batch of variants, with REF first. REF and ALT have a window for each of `rows`."""

    variants: list[Variant]
    statuses: np.ndarray
    rows: Indices
    pair: tuple[Allele, Allele]


@dataclass(eq=False)
class AlleleCutter:
    """Cuts windows around batches of variants, and counts what the genome contradicts.

    Attributes:
        longest: The limit, if below `window`, of an allele's length and of its slack.
    """

    genome: Genome
    window: int
    mask_lowercase: bool
    source: str
    longest: int = WINDOW_RANGE[1]
    numbers: dict[str, int] = field(default_factory=dict)
    checks: Counter[str] = field(default_factory=Counter)
    example: str = ""

    def cut(self, variants: Sequence[Variant]) -> Alleles:
        self._find_chromosomes(variants)
        variants = list(variants)
        statuses = np.array(list(map(self._status, variants)), object)
        rows = np.flatnonzero(statuses == OK)
        context = self._context([variants[row] for row in rows.tolist()], False)
        text = DNA.decode(context[:, self.window : 2 * self.window].ravel())
        for row, start in zip(rows.tolist(), range(0, len(text), self.window), strict=True):
            genomic = text[start : start + self.window]
            statuses[row], variants[row] = self._check(variants[row], genomic)
        rows = np.flatnonzero(statuses == OK)
        self.checks["insertions"] += sum(variants[row].ref == NO_BASES for row in rows.tolist())
        self._refuse_other_assembly(statuses)
        context = self._context([variants[row] for row in rows.tolist()], self.mask_lowercase)
        is_masked = context[:, self.window] >= DNA.size
        statuses[rows[is_masked]] = UNKNOWN_LETTERS
        usable = [variants[row] for row in rows[~is_masked].tolist()]
        pair = _centre(usable, context[~is_masked], self.window, self.longest)
        return Alleles(variants, statuses, rows[~is_masked], pair)

    def random_snvs(self, count: int, rng: np.random.Generator) -> tuple[Allele, Allele]:
        """Windows from anywhere in the genome, and the same with their middle base changed."""
        positions = self.genome.known().sample(np.ones(count, np.int64), rng)[0]
        context = self._around(positions, self.mask_lowercase)
        middle = (self.window - 1) // 2
        first = self.window - middle
        refs = context[context[:, self.window] < DNA.size, first : first + self.window]
        alts = refs.copy()
        alts[:, middle] = (refs[:, middle] + rng.integers(1, DNA.size, len(refs))) % DNA.size
        shared = np.ones(len(refs), np.int64), np.zeros((len(refs), 2), np.int64)
        return Allele(_as_sequences(refs), *shared), Allele(_as_sequences(alts), *shared)

    def sum_up(self, counts: Counter[str]) -> str:
        """Log how many alleles have each status, and give the counts of the unscored in words."""
        if self.numbers and set(self.numbers.values()) == {MISSING}:
            raise DataError(
                f"{self.source}: no variant is on a chromosome of {self.genome.source}, which "
                f"lacks {some_names(self.numbers)} and has "
                f"{some_names(self.genome.chromosomes.names)}; give the matching genome, or "
                "name the chromosomes alike in both"
            )
        log.info(f"{self.source}: {counts[OK]:,} of {counts.total():,} alleles are scored")
        if inserted := self.checks["insertions"]:
            log.info(f"{self.source}: {inserted:,} with REF '-' are inserted after their position")
        others = ", ".join(f"{n:,} {kind}" for kind, n in counts.most_common() if kind != OK)
        if others:
            example = f" ({self.example})" if self.example else ""
            log.warning(f"{self.source}: no score for {others}{example}")
        return others

    def _find_chromosomes(self, variants: Sequence[Variant]) -> None:
        """Number the new chromosomes. An alias holds unless the genome has that very number."""
        chromosomes = self.genome.chromosomes
        aliases = {variant.chromosome: variant.alias for variant in variants if _is_placed(variant)}
        meanings = {name: name for name in aliases if name not in self.numbers}
        for name in filter(aliases.get, meanings):
            if chromosome_keys([name])[0] not in chromosome_keys(chromosomes.names):
                meanings[name] = aliases[name]
                log.info(f"{self.source}: chromosome {name} is {aliases[name]} in this format")
        found = chromosomes.find(dict.fromkeys(meanings.values()), self.source)
        self.numbers |= {name: found[meaning] for name, meaning in meanings.items()}

    def _status(self, variant: Variant) -> str:
        position, ref, alt = variant.position, variant.ref, variant.alt
        if not _is_placed(variant):
            return "unknown_id"
        if (number := self.numbers[variant.chromosome]) == MISSING:
            return "missing_chromosome"
        length = self.genome.chromosomes.lengths[number]
        if not 1 <= position <= length - (0 if variant.columns else len(ref) - 1):
            self.checks["telomere"] += position in (0, length + 1)  # As VCF spells them.
            return "outside_chromosome"
        has_one_allele = ref == "0" or (ref == "." and variant.columns)  # As PLINK spells it.
        if has_one_allele or ref == alt == NO_BASES:
            return "no_alt"
        if not _BASES.fullmatch(alt):
            return _SPECIAL.get(alt, "symbolic")
        if not (_KNOWN.fullmatch(ref) and _KNOWN.fullmatch(alt)):
            return UNKNOWN_LETTERS
        return "too_long" if max(len(ref), len(alt)) > min(self.window, self.longest) else OK

    def _check(self, variant: Variant, genomic: str) -> tuple[str, Variant]:
        """Its status, and itself with the genome's allele as REF if its table leaves that open."""
        has_ref, has_alt = map(genomic.startswith, map(_upper, (variant.ref, variant.alt)))
        if variant.columns and has_alt:
            if has_ref and len(_upper(variant.ref)) != len(_upper(variant.alt)):
                return "ambiguous_ref", variant
            columns = variant.columns[::-1]
            return OK, variant._replace(ref=variant.alt, alt=variant.ref, columns=columns)
        if has_ref or "N" in (found := genomic[: len(variant.ref)]):
            return OK if has_ref else UNKNOWN_LETTERS, variant
        self.checks["swapped"] += has_alt and variant.alt != NO_BASES
        place = f"{variant.chromosome}:{variant.position}"
        given = f"REF is {variant.ref}" + f" or {variant.alt}" * bool(variant.columns)
        self.example = self.example or f"at {place} {given} and the genome has {found}"
        return "ref_mismatch", variant

    def _refuse_other_assembly(self, statuses: np.ndarray) -> None:
        self.checks.update(statuses.tolist())
        wrong = self.checks["ref_mismatch"] + self.checks["outside_chromosome"]
        wrong -= self.checks["telomere"]
        checked = wrong + self.checks[OK] - self.checks["insertions"]  # These fit any genome.
        if any(wrong >= n and wrong > part * checked for n, part in _MISMATCH_LIMITS):
            cause = (
                "the genome has ALT at nearly all of them, so REF is not the reference allele; "
                "put the genome's allele first"
                if self.checks["swapped"] > 0.9 * wrong
                else "they are probably from another assembly; give that genome, or lift them over"
            )
            example = self.example or "they lie outside their chromosomes"
            raise DataError(
                f"{self.source}: REF disagrees with {self.genome.source} at {wrong:,} of "
                f"{checked:,} variants ({example}); {cause}"
            )

    def _context(self, variants: list[Variant], mask_lowercase: bool) -> Codes:
        numbers = np.array([self.numbers[variant.chromosome] for variant in variants], np.int64)
        positions = np.array([variant.position - 1 for variant in variants], np.int64)
        return self._around(self.genome.chromosomes.offsets[numbers] + positions, mask_lowercase)

    def _around(self, positions: Indices, mask_lowercase: bool) -> Codes:
        """A window before each position and two from it on; unknown past a chromosome's ends."""
        chromosomes = self.genome.chromosomes
        numbers, firsts = chromosomes.numbers_at(positions), positions - self.window
        starts = np.maximum(firsts, chromosomes.offsets[numbers])
        ends = np.minimum(positions + 2 * self.window, chromosomes.offsets[numbers + 1])
        context = np.full((len(positions), 3 * self.window), DNA.size, np.uint8)
        columns = np.arange(3 * self.window, dtype=np.int32)
        inside = (columns >= (starts - firsts)[:, None]) & (columns < (ends - firsts)[:, None])
        context[inside] = self.genome.fetch(starts, ends - starts, mask_lowercase).codes
        return context


def _is_placed(variant: Variant) -> bool:
    return variant.chromosome != UNPLACED.chromosome or variant.position != UNPLACED.position


def _upper(allele: str) -> str:
    return allele.upper().replace("U", "T").replace(NO_BASES, "")


def _common_prefix(first: str | bytes, second: str | bytes) -> int:
    return sum(takewhile(bool, map(operator.eq, first, second)))


def _trim(variant: Variant) -> tuple[int, int, str]:
    """Without the bases that both alleles share: their number in front, REF's size, and ALT."""
    ref, alt = _upper(variant.ref), _upper(variant.alt)
    if len(ref) == len(alt) == 1:
        return 0, 1, alt
    if variant.ref == NO_BASES:  # It is inserted after the base at its position.
        return 1, 0, alt
    behind = _common_prefix(ref[::-1], alt[::-1])
    ref, alt = ref[: len(ref) - behind], alt[: len(alt) - behind]
    front = _common_prefix(ref, alt)
    return front, len(ref) - front, alt[front:]


def _centre(
    variants: list[Variant], context: Codes, window: int, max_slack: int
) -> tuple[Allele, Allele]:
    trimmed = list(map(_trim, variants))
    columns = [(front, size, len(alt)) for front, size, alt in trimmed]
    fronts, ref_sizes, alt_sizes = np.array(columns, np.int64).reshape(-1, 3).T
    starts = 3 * window * np.arange(len(variants)) + window + fronts
    flat = _as_sequences(context)
    refs = flat.subsequences(starts - (window - ref_sizes) // 2, np.full(len(starts), window))

    inserted = np.frombuffer(DNA.encode("".join(alt for *_, alt in trimmed)), np.uint8)
    both = replace(flat, codes=np.concatenate([flat.codes, inserted]))
    left = (window - alt_sizes) // 2
    pieces = starts - left, len(flat.codes) + alt_sizes.cumsum() - alt_sizes, starts + ref_sizes
    sizes = left, alt_sizes, window - left - alt_sizes
    alts = both.subsequences(np.column_stack(pieces).ravel(), np.column_stack(sizes).ravel())
    alts = _as_sequences(alts.codes.reshape(-1, window))
    slack = np.zeros((len(variants), 2), np.int64)
    for row in np.flatnonzero((ref_sizes == 0) != (alt_sizes == 0)).tolist():
        longer, size = refs if ref_sizes[row] else alts, ref_sizes[row] + alt_sizes[row]
        slack[row] = _slack(longer.codes[row * window : (row + 1) * window].tobytes(), size)
    slack = slack.clip(max=max_slack)
    return Allele(refs, ref_sizes, slack), Allele(alts, alt_sizes, slack)


def _slack(longer: bytes, size: int) -> tuple[int, int]:
    """How far the `size` middle bases can move left and right, and their loss be the same."""
    start = (len(longer) - size) // 2
    left = _common_prefix(longer[:start][::-1], longer[: start + size][::-1])
    return left, _common_prefix(longer[start:], longer[start + size :])


def _as_sequences(rows: Codes) -> Sequences:
    return Sequences.of_lengths(rows.ravel(), np.full(len(rows), rows.shape[1]))
