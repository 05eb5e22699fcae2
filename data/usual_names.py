"""The name that a community prints under a JASPAR matrix. A language model wrote these tables."""

import re

from cknseq.motifs.alignment import mutual_correlations
from cknseq.motifs.textbook import textbook_sites

SAME_SITE = 0.8  # Pearson's r with a textbook site of the matrix's family.

# Any other family of animals or plants is printed as it is.
BY_FAMILY = {
    "BANP": "BANP/Kaiso",
    "CREB/ATF": "CREB/ATF (CRE)",
    "E-box": "E-box (bHLH)",
    "E-box (MyoD/E2A)": "E-box (bHLH)",
    "ESR": "Estrogen receptor (ESR1, ERE)",
    "ESRR/NR5A": "ESRR/NR5A (ERR/SF-1)",
    "FOX": "FOX (forkhead)",
    "GATA::E-box (MyoD/E2A)": "GATA-TAL1",
    "IRF": "IRF (ISRE)",
    "NF-kB": "NF-kB (REL)",
    "NFY": "NFY (CCAAT box)",
    "OCT": "OCT (POU)",
    "OCT::SOX": "OCT4-SOX2",
    "PU.1": "PU.1 (SPI1)",
    "Steroid receptor": "Steroid receptor (GR/AR/PR)",
    "SRF": "SRF (CArG box)",
    "TBP": "TATA box",
    # Plants.
    "B3": "B3 (ABI3/LEC2)",
    "BZR": "BZR/BES1",
    "G2-like": "G2-like (GARP)",
    "HD-ZIP": "HD-ZIP (homeobox)",
    "IDD": "IDD (C2H2)",
    "LBD": "LBD (LOB)",
    "MADS": "MADS (CArG box)",
    "SBP": "SBP (SPL)",
    "WRKY": "WRKY (W-box)",
    "ZF-HD": "ZF-HD (homeobox)",
}
# These come first. Flies and fungi go by their proteins, which share a name if they share a site.
BY_FACTOR = {
    "vertebrates": {
        "GGAA repeat (EWS-FLI1)": "EWSR1-FLI1",
        "POU homeobox": r"POU[46]F\d|HMBOX1",
        "FOXH1": "FOXH1",
        "FOXN": "FOXN1",
        "HAND1": "HAND1.*",
        "IRX": r"IRX\d|MKX|NACC2",
        "PAX3/7 homeobox": "PAX[47]",
        **{name: name for name in ("MSANTD3", "ZBTB21", "ZGLP1", "ZNF263", "ZNF70")},
    },
    "insects": {
        "Bicoid": "bcd",
        "Broad": "br",
        "Caudal": "cad",
        "Dorsal (NF-kB)": "dl",
        "DREF/BEAF-32": "Dref|BEAF-32",
        "Ecdysone receptor (EcR-Usp)": "EcR.*",
        "E-box (Myc/Max)": "dm|Max|Mnt",
        "E-box (Twist)": "twi",
        "Exd-Hth (TALE)": "exd|hth",
        "GAF (Trl)": "Trl",
        "Giant": "gt",
        "Grainy head": "grh",
        "Hunchback": "hb",
        "Knirps": "knrl|kni",
        "Kruppel": "Kr",
        "Odd-paired": "opa",
        "Pangolin (TCF)": "pan",
        "Scalloped (TEAD)": "sd",
        "Snail": "sna|esg|wor",
        "Tailless": "tll",
        "Tinman": "tin",
        "Tramtrack": "ttk",
        "Zelda": "vfl",
    },
    "fungi": {
        "Ace2/Swi5": "ACE2|SWI5",
        "Aft1/Aft2": r"AFT\d",
        "CCAAT box (Hap2/Hap3/Hap5)": "HAP[235]",
        "Fkh1/Fkh2": r"FKH\d",
        "GATA (Gln3/Gat1/Dal80/Gzf3)": "GLN3|GAT1|DAL80|GZF3",
        "Gcr1/Gcr2": r"GCR\d",
        "Ino2/Ino4": r"INO\d",
        "MCB (Mbp1-Swi6)": "MBP1.*",
        "Met31/Met32": "MET28|MET3[12]",
        "Mig1/Mig2/Mig3": r"MIG\d",
        "PAC (Dot6/Tod6)": "DOT6|TOD6",
        "PDRE (Pdr1/Pdr3)": "PDR[13]",
        "Reb1": "REB1|NSI1",
        "RRPE (Stb3/Sfp1)": "STB3|SFP1",
        "Rsc3/Rsc30": "RSC30?",
        "SCB (Swi4-Swi6)": "SWI4",
        "STRE (Msn2/Msn4)": "MSN[24]|RGM1",
        "Stp1/Stp2": "STP[12]",
        "TATA box": "SPT15",
        "URS1 (Ume6)": "UME6",
        "Yap": r"YAP[1367]|CAD1|CIN5",
        "Yox1/Yhp1": "YOX1|YHP1",
    },
}


def usual_name(name: str, taxon: str, family: str, matrix) -> str:
    for usual, pattern in BY_FACTOR.get(taxon, {}).items():
        if re.fullmatch(pattern, name, re.I if taxon == "vertebrates" else 0):
            return usual
    if taxon == "fungi":  # A gene is RAP1, and its protein Rap1.
        return name.capitalize() if re.fullmatch(r"[A-Z]{3}\d+", name) else name
    usual = _of_site(family, matrix)
    # What stands in brackets are the factors of vertebrates.
    return usual if taxon in ("vertebrates", "plants") else usual.partition(" (")[0]


def _of_site(family: str, matrix) -> str:
    if sites := [site for site in textbook_sites() if site.family == family]:
        likeness = mutual_correlations(matrix, [site.probabilities for site in sites])
        if likeness.max() >= SAME_SITE:
            return sites[likeness.argmax()].usual_name
    partners = family.replace("E-box (MyoD/E2A)", "E-box").split("::")
    return BY_FAMILY.get(family, "-".join(sorted(partners, reverse=True)))
