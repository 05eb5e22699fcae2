"""Long VCF headers, and the codes that each kind of table has for chromosomes and alleles."""

import pytest
import samples

from cknseq.formats.genome import Genome
from cknseq.inference.alleles import AlleleCutter

CATALOG = "chromosome base_pair_location effect_allele other_allele\n"


@pytest.fixture
def cut(tmp_path):
    """X is all A, the mitochondrion all C, and any chromosome 25 all G."""

    def statuses_and_refs(text, names=("X", "M")):
        letters = {"X": "A", "M": "C", "25": "G"}
        records = (f">chr{name}\n{letters[name] * 60}\n" for name in names)
        (tmp_path / "genome").write_text("".join(records))
        (tmp_path / "table").write_text(text)
        cutter = AlleleCutter(Genome(tmp_path / "genome"), 11, False, "table")
        alleles = cutter.cut(samples.variants(tmp_path / "table"))
        return alleles.statuses.tolist(), [variant.ref for variant in alleles.variants]

    return statuses_and_refs


def test_25_is_what_the_tables_format_says(cut):
    assert cut(CATALOG + "25 30 A C\n23 30 C A") == (["ok", "ok"], ["C", "A"])
    assert cut("25 rs1 0 30 C A\n26 rs2 0 30 A C") == (["ok", "ok"], ["A", "C"])
    assert cut(CATALOG + "25 30 A C", ["X"])[0] == ["missing_chromosome"]
    assert cut(CATALOG + "25 30 C G", ["25", "M"]) == (["ok"], ["G"])


@pytest.mark.parametrize("name", ["XY", "PAR1", "PAR2", "chrXY"])
def test_the_pseudoautosomal_regions_are_on_x(name, cut):
    assert cut(f"{name} rs1 0 30 C A") == (["ok"], ["A"])


@pytest.mark.parametrize("alleles", ["0 A", "A 0", "0 0", ". A"])
def test_a_monomorphic_variant_has_no_alt(alleles, cut):
    assert cut(f"X rs1 0 20 C A\nX rs2 0 30 {alleles}")[0] == ["ok", "no_alt"]


@pytest.mark.parametrize(
    ("line", "count"),
    [(f"##contig=<ID={'s' * 1000},length=9>", 11_000), ('"##contig=<ID=s,length=9>"', 300)],
    ids=["plain", "through a spreadsheet"],
)
def test_a_header_of_any_length(line, count, tmp_path):
    header = "##fileformat=VCFv4.3\n" + f"{line}\n" * count + "#CHROM\tPOS\tID\tREF\tALT\n"
    (tmp_path / "calls").write_text(header + "s\t5\tv\tA\tC\n")
    assert [call[:5] for call in samples.variants(tmp_path / "calls")] == [("s", 5, "v", "A", "C")]
