"""What the names of one chromosome have in common, at UCSC, Ensembl, NCBI and in PLINK."""

import re
from collections.abc import Iterable

ACCESSION = re.compile(r"(?<![a-z])([a-z]{2}_?\d{6})(?!\d)(?:[.v](\d+))?")
# Where a genome lacks the first: PLINK's codes for a human's other chromosomes.
FALLBACKS = {"24": "y", "26": "mt", **dict.fromkeys(["23", "25", "xy", "par1", "par2"], "x")}

_ONES = "", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"
_ROMAN = ["x" * (number // 10) + _ONES[number % 10] for number in range(1, 26)]
_NUMBERS = [str(number) for number in range(1, 26)]
_SERIES = {  # The first of a run of accessions, and their chromosomes.
    ("nc_", 1): [*_NUMBERS[:22], "x", "y"],  # Human.
    ("cm", 663): [*_NUMBERS[:22], "x", "y"],
    ("nc_", 67): [*_NUMBERS[:19], "x", "y"],  # Mouse.
    ("nc_", 7112): _NUMBERS,  # Zebrafish.
    ("nc_", 1133): _NUMBERS[:16],  # Budding yeast.
    ("nc_", 3279): [*_NUMBERS[:5], "x"],  # C. elegans.
    ("nc_", 3070): ["1", "2"],  # Arabidopsis.
    ("nc_", 3074): ["3", "4", "5"],
    ("nt_", 33777): ["3r", "2r", "2l"],  # Drosophila.
    ("nt_", 37436): ["3l"],
    ("nc_", 4353): ["4", "x"],
    ("nc_", 24512): ["y"],
    **{("nc_", number): ["mt"] for number in (12920, 5089, 2333, 1224, 1328, 37304, 24511)},
}
_KEYS = {
    **{
        f"{prefix}{n:06}": key
        for (prefix, first), keys in _SERIES.items()
        for n, key in enumerate(keys, first)
    },
    **dict.fromkeys(["m", "mito", "mtdna", "mitochondrion", "mitochondrion_genome"], "mt"),
    **dict(zip(_ROMAN, _NUMBERS, strict=True)),
}


def chromosome_keys(names: Iterable[str]) -> list[str]:
    """A key for each name, which its aliases share. X is 10 only among numerals past VI."""
    # pandas writes 7.0 once a column of numbers has a gap.
    bare = [re.sub(r"^chr(omosome_?)?|(?<=\d)\.0$", "", name.lower()) for name in names]
    keys = _KEYS if set(bare) & set(_ROMAN[6:9] + _ROMAN[10:]) else _KEYS | {"x": "x"}
    plain = (found[1] if (found := ACCESSION.search(name)) else name for name in bare)
    return [keys.get(name, name) for name in plain]


def are_usual(names: Iterable[str]) -> bool:
    """Whether most are a number, an arm or a sex chromosome, under any known spelling."""
    usual = [bool(re.fullmatch(r"\d{1,2}[lrab]?|[xywz]|mt", key)) for key in chromosome_keys(names)]
    return 2 * sum(usual) > len(usual)
