"""What people call the family of a JASPAR matrix. A language model wrote these tables.

JASPAR classifies proteins by structure (TFClass). Users name a site by its motif: one structural
family may bind two motifs, and the large classes of zinc fingers share none.
"""

import re

from cknseq.motifs.alignment import whole_correlation

# A bZIP dimer binds either of these, and JASPAR has matrices of both under one name.
BZIP_SITES = {
    "ATF4": "TGATG[CM]AA",
    "CREB/ATF": "TGA.GTC|TGACG|ACGTGG",
    "MAF/NFE2": "TCAGCA|T[CM]AGC$",
    "AP-1": "TGA[CGS]T[CM]A",
}
BZIP_FAMILIES = "ATF-4|B-ATF|CREB-|Fos-|Jun-|Maf-|XBP-1"

# Vertebrate factors, by name. These come before JASPAR's families.
BY_FACTOR = {
    "AHR": "AHR",
    "ARID": r"ARID\d.*",
    "ATF4": "DDIT3",
    "BANP": "BANP",
    "BCL6": "BCL6B?",
    "CTCF": "CTCFL?",
    "CUX": r"CUX\d",
    "DUX": "DUX.*",
    "E-box (SNAI/ZEB)": r"SNAI\d|ZEB\d|SCRT\d",
    "E-box (MyoD/E2A)": "TFAP4",
    "EGR": r"EGR\d|WT1",
    "ESR": r"ESR\d",
    "ESRR/NR5A": r"ESRR.|NR5A\d",
    "GFI": "GFI1B?",
    "GLI": r"GLIS?\d",
    "HIC": r"HIC\d",
    "HIF": r"HIF\dA|EPAS1",
    "HNF1": "HNF1[AB]",
    "HNF4": "HNF4.",
    "HOX/CDX": r"CDX\d|HOX.(9|1\d)",
    "LIN54": "LIN54",
    "NANOG": "NANOG",
    "NKX2": r"NKX[23]-\d",
    "NRF1": "NRF1",
    "ONECUT": r"ONECUT\d",
    "OSR": r"OSR\d",
    "OTX/CRX": r"OTX\d|CRX|PITX\d|GSC2?|DMBX1|DPRX|RHOXF1",
    "OVOL": r"OVOL\d",
    "PAR bZIP": "DBP|HLF|TEF|NFIL3",
    "PLAG": r"PLAGL?\d",
    "PU.1": "SPI[1BC]",
    "ROR/REV-ERB": r"ROR.|NR1D\d",
    "SP/KLF": r"SP\d|KLF\d+|MAZ|PATZ1|VEZF1|ZNF148|ZNF281",
    "SPZ1": "SPZ1",
    "SREBP": r"SREBF\d",
    "Steroid receptor": r"AR|PGR|NR3C\d",
    "YY1": r"YY\d|ZFP42",
    "ZBTB7": "ZBTB7.",
    "ZIC": r"ZIC\d",
    "ZNF143/THAP11": "ZNF143|ZNF76|THAP11",
}
# Of other taxa too, by the start of JASPAR's name. Any other family keeps that name.
BY_FAMILY = {
    "AP-1": "B-ATF|Fos-|Jun-",
    "ATF4": "ATF-4",
    "C/EBP": "CEBP-",
    "CP2": "CP2-",
    "CREB/ATF": "CREB-|XBP-1",
    "DMRT": "DMRT",
    "E-box": "bHLH-ZIP|Hairy-|PAS",
    "E-box (MyoD/E2A)": "E2A|MyoD|Tal-",
    "EBF": "EBF-|Early B",
    "ETS": "Ets-",
    "GATA": "C4-GATA",
    "GRHL": "Grainyhead",
    "Homeobox": "HOX|NK$|HD-LIM|Paired-related",
    "HSF": "HSF",
    "IRF": "Interferon",
    "MAF/NFE2": "Maf-",
    "MEF2": "Regulators of diff",
    "MEIS/PBX": "TALE-",
    "MYB": "Myb/SANT",
    "NF-kB": "NF-kappaB",
    "NFAT": "NFAT",
    "NFI": "Nuclear factor 1",
    "NFY": "Heteromeric CCAAT",
    "Nuclear receptor": r".*\(NR\d.?\)",
    "OCT": "POU",
    "p53": "p53",
    "PAX": "Paired (domain|plus)",
    "RBPJ": "CSL-",
    "RFX": "RFX",
    "RUNX": "Runt",
    "SIX": "HD-SINE",
    "SMAD": "SMAD",
    "SOX": "SOX",
    "SRF": "Responders to ext",
    "STAT": "STAT",
    "T-box": "Brachyury|TBX|TBrain",
    "TBP": "TBP",
    "TCF/LEF": "TCF-7",
    "TEAD": "TEF-1",
}
# The members of these have nothing in common, so each factor is a family of its own.
WITHOUT_A_SHARED_MOTIF = r"$|.*zinc finger|Three-zinc|BTB|THAP|Myb-SANT|HD-(CUT|ZF|PROS)|NFkappaB"
# A matrix from ChIP-seq may show a partner's site, and dimers may have a name of their own.
BY_MATRIX = {
    "MA1991": "TCF/LEF",  # Hnf1A.
    "MA1928": "AP-1",  # BNC2.
    "MA1989": "RUNX",  # Bcl11B.
    "MA0517": "IRF",  # STAT1::STAT2.
    "MA1623": "IRF",  # Stat2.
    "MA0089": "MAF/NFE2",  # MAFG::NFE2L1, which JASPAR 2026 classes with NRF1.
    "MA0019": "ATF4",  # Ddit3::Cebpa.
    "MA0006": "AHR",  # Ahr::Arnt.
    "MA0259": "HIF",  # ARNT::HIF1A.
    "MA0265": "ABF1",  # Yeast's, which JASPAR takes for the human bHLH factor of that name.
}
# By JASPAR's family, and else by its class. JASPAR's groups of bZIPs and MADS say little alone.
OF_PLANTS = {
    "AP2/ERF": "ERF/DREB|AP2/EREBP",
    "ALOG": "HC3 zinc",
    "ARR-B": "GARP_ARR",
    "B3": "LAV",
    "bHLH": "Basic helix-loop",
    "BPC": "BBR/BPC",
    "BZR": "BES/BZR",
    "bZIP": "(?i)group |[DS]$|Basic leucine",
    "CPP": "CPP",
    "EIL": "EIL",
    "G2-like": "GARP_G2",
    "KNOX": "TALE",
    "MADS": "Type II|MIKC",
    "MYB-related": "MYB-related",
    "REF6": "Jumonji",
    "TCP": "TCP",
    "ZF-HD": "PLINC",
}
PARTNERS_SITES = "MA1991", "MA1928", "MA1989"  # Of those, the ones that show a partner's.
SAME_SITE = 0.9  # Pearson's r over the whole of each matrix.


def common_family(matrix_id: str, name: str, taxon: str, families: list[str], sites: str) -> str:
    """`sites` is the consensus of both strands, each on a line."""
    if (base := matrix_id.split(".")[0]) in BY_MATRIX:
        return BY_MATRIX[base]
    factors = name.split("::")
    families = families if len(families) == len(factors) else [*families, ""][:1] * len(factors)
    names = (_of_factor(*pair, taxon, sites) for pair in zip(factors, families, strict=True))
    return "::".join(dict.fromkeys(names))


def plant_family(family: str, own: str, classes: str) -> str:
    """`family` is by the rules for all taxa, and `own` is JASPAR's."""
    names = (name for name, pattern in OF_PLANTS.items() if re.match(pattern, own or classes))
    return next(names, family)


def adopted(family: str, own: str, matrix, others) -> str:
    """A factor without a family takes that of the closest of `others`, if it has the same site."""
    if not re.match(WITHOUT_A_SHARED_MOTIF, own) or family in BY_FACTOR | BY_FAMILY:
        return family
    likeness = (
        (min(r, whole_correlation(other, matrix)), theirs)
        for theirs, other in others
        if theirs in BY_FACTOR | BY_FAMILY and (r := whole_correlation(matrix, other)) >= SAME_SITE
    )
    r, best = max(likeness, default=(0, family))
    return best if r >= SAME_SITE else family


def _of_factor(factor: str, family: str, taxon: str, sites: str) -> str:
    def first(table: dict[str, str], fits) -> str:
        return next((name for name, pattern in table.items() if fits(pattern)), "")

    is_bzip = re.match(BZIP_FAMILIES, family) or (family.startswith("CEBP") and "TGATG" in sites)
    return (
        (taxon == "vertebrates" and first(BY_FACTOR, lambda one: re.fullmatch(one, factor, re.I)))
        or (is_bzip and first(BZIP_SITES, lambda one: re.search(one, sites, re.M)))
        or (re.match(WITHOUT_A_SHARED_MOTIF, family) and _spelled(factor, taxon))
        or first(BY_FAMILY, lambda one: re.match(one, family))
        or re.sub(r"(-related)?( factors)?$", "", family)
    )


def _spelled(factor: str, taxon: str) -> str:
    """The mouse's and the human's are one family."""
    return factor.upper() if taxon == "vertebrates" else factor
