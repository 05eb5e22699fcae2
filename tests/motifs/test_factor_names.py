"""A factor's name and family, as each collection spells it."""

import pytest
from helpers import matrix_of

from cknseq import Motif
from cknseq.discovery.naming import Expected
from cknseq.formats.jaspar_core import bundled_motifs, with_families

JASPAR = bundled_motifs("vertebrates")


def family_of(title, word):
    return with_families([Motif("id", matrix_of(word, 0.1), title)])[0].family


@pytest.mark.parametrize(
    ("title", "gene", "family"),
    [
        ("(Gata4)_(Mus_musculus)_(DBD_0.97)", "GATA4", "GATA"),
        ("ANDR_do", "AR", "Steroid receptor"),
        ("NFIA+NFIB_f2", "NFIB", "NFI"),
        ("PO5F1_HUMAN.H10MO.A", "Oct4", "OCT"),
        ("TF7L2_MOUSE.H11MO.0.A", "TCF7L2", "TCF/LEF"),
        ("ZN143.H12CORE.0.P.B", "ZNF143", "ZNF143/THAP11"),
        ("Z354A.H13CORE.0.P.B", "ZNF354A", "ZNF354A"),
        ("NKX25.H14CORE.1.SM.B", "Nkx2-5", "NKX2"),
        ("n-Myc(bHLH)/cells/Homer", "MYCN", "E-box"),
        ("PU.1(ETS)/cells/Homer", "SPI1", "PU.1"),
        ("Tcf4(HMG)/cells/Homer", "TCF7L2", "TCF/LEF"),
        ("TCF4(bHLH)/cells/Homer", "TCF4", "E-box (MyoD/E2A)"),
        ("Oct4:Sox17(POU,Homeobox,HMG)/cells/Homer", "SOX17", "OCT::SOX"),
        ("AR-halfsite(NR)/cells/Homer", "AR", "Steroid receptor"),
        ("RUNX(Runt)/cells/Homer", "RUNX", "RUNX"),
        ("3-TGASTCAT,BestGuess:Fra1(bZIP)/cells/Homer(0.97)", "FOSL1", "AP-1"),
        ("MA0139.1.CTCF", "CTCF", "CTCF"),
        ("V$OCT1_01", "POU2F1", "OCT"),
        ("TLX1", "TLX1", "Homeobox"),
        ("(Novel1)_(Danio_rerio)_(DBD_1.00)", "NOVEL1", "Novel1"),
        ("NOVEL_HUMAN.H11MO.1.D", "NOVEL", "NOVEL"),
        ("cluster_12", "cluster_12", "cluster_12"),
    ],
)
def test_a_title_gives_its_gene_and_family(title, gene, family):
    motif, other = (Motif(name, matrix_of("TGACTCA", 0.1)) for name in (title, "other"))
    assert Expected.of(gene, [other, motif]).matrices == [motif]
    assert family_of(title, "TGACTCA") == family


@pytest.mark.parametrize("name", ["FOS", "JUND", "JUN"])
def test_of_one_names_families_the_most_similar_matrix_decides(name):
    assert family_of(name, "ATGAGTCAT") == "AP-1"
    assert family_of(name, "ATGACGTCAT") == "CREB/ATF"


def test_a_name_of_two_taxa_goes_by_the_matrix():
    (apetala,) = (motif for motif in bundled_motifs("plants") if motif.title == "AP1")
    assert family_of("AP1", "ATGAGTCAT") == "AP-1"
    assert with_families([Motif("AP1", apetala.probabilities)])[0].family == apetala.family


def test_a_paralogue_gives_its_family_only_for_the_same_site():
    assert family_of("SOX99", "AACAATGG") == "SOX"
    assert family_of("SOX99", "GGGGCGGGG") == "SOX99"


def test_nrf1_is_not_nfe2l1():
    assert Expected.of("NRF1", JASPAR).families == ["NRF1"]
    (dimer,) = Expected.of("NFE2L1", JASPAR).matrices
    assert (dimer.name, dimer.title) == ("MA0089.3", "MAFG::NFE2L1")
    as_published = Motif(dimer.name, dimer.probabilities, "MAFG::NRF1")
    assert not Expected.of("NRF1", [as_published]).matrices
