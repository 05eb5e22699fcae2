"""Gene symbols from the names that motif collections, papers and antibodies give to factors.

The tables were written by a language model, for human and mouse.
"""

import re
from collections.abc import Sequence
from functools import cache

_MAX_FACTORS = 3  # In a label.
_GREEK = str.maketrans("αβγδκ", "abgdk")

# Titles whose factor is certain, since they follow a collection's pattern.
_COLLECTIONS = [
    re.compile(pattern)
    for pattern in (
        r"\((.+?)\)_\(.+",  # CIS-BP, for the MEME Suite: (CTCF)_(Mus_musculus)_(DBD_1.00)
        r"(.+?)(?:_HUMAN|_MOUSE)?\.H\d\d[A-Z]+\..+",  # HOCOMOCO 10 on: CTCF.H12CORE.0.P.B
        r"([^_!]+)(?:!METH)?_(?:HUMAN|MOUSE|si|do|f[12])",  # UniProt, and HOCOMOCO 9: CTCF_f2
        # HOMER, de novo: 1-TGASTCA,BestGuess:Fra1(bZIP)/BT549/Homer or …:MA0476.1_FOS/Jaspar
        r"[^(]*,BestGuess:(?:[A-Z]{2,3}\d{3,4}\.\d+_)?([^(/]+).*",
        r"([^(/]+)\([^/]*/.*",  # HOMER: CTCF(Zf)/CD4+-CTCF-ChIP-Seq/Homer
        r"MA\d{4}\.\d+[._](.+)",  # JASPAR, in one word: MA0139.1.CTCF
        r"[VIPFNB]\$([^_]+).*",  # TRANSFAC: V$CTCF_01
    )
]
_KINDS_OF_SITE = re.compile(r"-(halfsite|distal|long|longest|short|fusion|Satellite.*|near.*)$")

# Each symbol, or a family's name, and then its other names.
_OTHER_NAMES = """
    AP1 JUNAP1; AR ANDR; ARNT HIF1B; ARNTL BMAL1; ATF6 ATF6A; BCL11A BC11A; BHLHA15 BHA15 MIST1;
    BSX BSH; CREB CRE; CTCFL BORIS; DDIT3 CHOP; DMRTA1 DMRTA; DMRTA2 DMTA2; DMRTB1 DMRTB DMRT6;
    DMRTC2 DMRTD; EPAS1 HIF2A; ESR1 ER ERA ERE ERALPHA; ESRRA ERR1 ERRA; ESRRB ERR2 ERRB;
    ESRRG ERR3 ERRG; FERD3L FER3L; FOS CFOS; FOSL1 FRA1; FOSL2 FRA2; GABPA GABP; HMBOX1 HMBX1;
    IRF ISRE T1ISRE; JUN CJUN CJUNCRE; KLF1 EKLF; MAF CMAF; MAFG::NFE2L1 MAFGNRF1; MECOM EVI1;
    MGA MGAP; MLXIPL MLXPL; MSC MUSC; MXD4 MAD4; MYB CMYB; MYBL1 MYBA AMYB; MYBL2 MYBB BMYB;
    MYC CMYC; MYCN NMYC; MYOD1 MYOD; NFKB1::NFKB2 NFKBP50P52; NFKB2 NFKB2P52; NKX32 BAPX1;
    NFE2L2 NRF2; NR1D1 REVERB; NR1H2 LXRE; NR1H4 FXR; NR2C2 TR4; NR2F1 COT1 COUPTFI;
    NR2F2 COT2 COUPTFII; NR2F6 EAR2; NR3C1 GR GCR GRE; NR3C2 MCR; NR4A1 NUR77; NR5A1 STF1 SF1;
    ONECUT1 HNF6; PGR PR PRGR; POU1F1 PIT1; POU2F1 OCT1; POU2F2 OCT2; POU2F3 OCT11; POU3F1 OCT6;
    POU3F2 BRN2 OCT7; POU3F3 BRN1; POU5F1 OCT4 OCT34; POU5F1::SOX2 OCT4SOX2TCFNANOG; POU5F1B P5F1B;
    PPARG PPARE; RAX RX; RBPJ SUH RBPJ1; REL CREL; RELA P65 TF65 NFKBP65 NFKBP65REL;
    REST NRSF RESTNRSF; RFX XBOX; RORC RORG RORGT; RUNX RUNXAML; RXRA RXR; SOHLH2 SOLH2; SPI1 PU1;
    SPI1::IRF PU1IRF; SREBF1 SREBP1A; SRF CARG; STAT5A::STAT5B STAT5; TAL1 SCL; TBX21 TBET;
    TBXT BRAC BRACHYURY; TCF12 HTF4 HEB; TCF3 TFE2 E2A; TCF4 ITF2; TCF7L2 TCFL2; TP53 P53;
    TP63 P63; TP73 P73; TFAP2A AP2A AP2ALPHA; TFAP2B AP2B; TFAP2C AP2C AP2GAMMA; TFAP2D AP2D;
    TFAP2E AP2E; TFAP4 AP4; TFCP2L1 TF2L1 TCFCP2L1; TGIF2LX TF2LX; TGIF2LY TF2LY;
    THAP11 THA11 RONIN; THRA THA; THRB THB; UBP1 UBIP1; UNCX UNC4; ZBTB18 ZN238 ZNF238;
    ZBTB33 KAISO; ZBTB48 TZAP; ZNF143 STAF ZNF143STAF; ZNF146 OZF; CBFB PEBB; NFI NF1; TBP TATABOX;
    RARA RAR; ONECUT2 HNF6B; NR2E1 TLX; EWSR1FLI1 EWSFLI1; ERG EWSERG
"""
_ALIASES = {
    alias: names[0] for names in map(str.split, _OTHER_NAMES.split(";")) for alias in names[1:]
}
# These of HOMER's names are other genes' too, and its class of domain tells them apart.
_WITH_DOMAIN = {"TCF3(HMG)": "TCF7L1", "TCF4(HMG)": "TCF7L2", "ARE(NR)": "AR", "HRE(HSF)": "HSF1"}
# UniProt, whose names HOCOMOCO uses, shortens a symbol's stem to make room for its number.
_STEMS = {
    **{"ZN": "ZNF", "ZBT": "ZBTB", "ZSC": "ZSCAN", "ZSCA": "ZSCAN", "ZSA": "ZSCAN", "TYY": "YY"},
    **{"ZKSC": "ZKSCAN", "PRD": "PRDM", "BHE": "BHLHE", "NFAC": "NFATC", "CR3L": "CREB3L"},
    **{"ARI": "ARID", "BARH": "BARHL", "COE": "EBF", "HEN": "NHLH", "HME": "EN", "ZEP": "HIVEP"},
    **{"NDF": "NEUROD", "NGN": "NEUROG", "NF2L": "NFE2L", "ONEC": "ONECUT", "PHX": "PHOX"},
    **{"PKNX": "PKNOX", "PLAL": "PLAGL", "RHXF": "RHOXF", "SRBP": "SREBF", "SREBP": "SREBF"},
    **{"STA": "STAT", "TF7L": "TCF7L", "TWST": "TWIST", "YBOX": "YBX", "SMCA": "SMARCA"},
    **{f"HX{cluster}": f"HOX{cluster}" for cluster in "ABCD"},
    **{f"PO{number}F": f"POU{number}F" for number in "23456"},
}


def plain(name: str) -> str:
    """The name without case and punctuation, so that Nkx2.5 is NKX2-5."""
    return re.sub(r"[\W_]", "", name.lower().translate(_GREEK).upper())


def with_factors(usual_name: str, factors: Sequence[str]) -> str:
    """A site's name with these factors in brackets, in place of any that it has there."""
    stem, shown = usual_name.partition(" (")[0], factors[:_MAX_FACTORS]
    if not shown:
        return usual_name
    if [plain(factor) for factor in shown] == [plain(stem)]:
        return stem
    return f"{stem} ({', '.join(shown)}{', …' * (len(factors) > len(shown))})"


def stated_factor(title: str) -> str:
    """The factor in a title that follows a known collection's pattern, or else ''."""
    matches = (pattern.fullmatch(title[:300]) for pattern in _COLLECTIONS)
    return next((match[1] for match in matches if match), "")


def factor_in(title: str) -> str:
    """The factor of any title: the one that it states, or else its first word."""
    return stated_factor(title) or re.split(r"[_(/ ]|\.(?=\D)", title)[0]


@cache
def symbols_in(title: str) -> tuple[str, ...]:
    """The `plain` symbols of a title's factor, or of each partner of a dimer."""
    if symbol := _WITH_DOMAIN.get(title.upper().partition("/")[0]):
        return (symbol,)
    factor = _KINDS_OF_SITE.sub("", factor_in(title))
    partners = [factor] if plain(factor) in _ALIASES else re.split(r":+|\+(?=[A-Z])", factor)
    symbols = "::".join(_symbol(plain(partner.partition("+")[0])) for partner in partners)
    return tuple(filter(None, symbols.split("::")))


def _symbol(name: str) -> str:
    stem = re.sub(r"\d{1,3}[A-Z]?$", "", name)
    full = "ZNF" if re.fullmatch(r"Z\d{3}[A-Z]", name) else _STEMS.get(stem, stem)
    return _ALIASES.get(name, full + name[len(stem) :])
