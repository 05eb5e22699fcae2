"""Well-known sites that have a name of their own, or for which JASPAR has no good matrix.

A language model wrote this table from its knowledge of the literature.
"""

from functools import cache

from cknseq.motifs.matrix import Consensus, Motif, blurred

# The family, which a database must have for the site to be a candidate; the name; the consensus.
_SITES = """
    CREB/ATF | XBP1/ATF6/CREB3 (UPRE) | TGACGTGGCA
    CREB/ATF | CREB/ATF (CRE) | TGACGTCA
    E-box (MyoD/E2A) | E-box (MyoD/ASCL/E2A) | CAGCTG
    E-box (MyoD/E2A) | E-box (E2A/TCF4) | RCACCTGC
    E-box (MyoD/E2A) | E-box (NEUROD/TWIST/TAL1) | RMCAGATGK
    E-box (MyoD/E2A) | E-box (OLIG/NEUROG) | AMCATATGKT
    E-box (MyoD/E2A) | Coordinator (TWIST1-homeobox) | YTAATTRNNNCCAGATG
    E-box | E-box (USF/MITF/TFE) | GTCACGTGAY
    E-box | E-box (MYC/MAX) | CCACGTGG
    FOX | FOX dimer | TRTTTRYNYAAAYA
    FOX | FOX dimer | AYAAATATTTRY
    GATA | GATA dimer | WGATAANNNNTTATCW
    IRF | IRF (ISRE) | RAAASYGAAAS
    IRF | PU.1-IRF (EICE) | GGAASTGAAA
    IRF | AP-1-IRF (AICE) | TTTCNNNNTGASTCA
    MAF/NFE2 | NFE2/NRF2/MAF (ARE) | ATGACTCAGCA
    MAF/NFE2 | MAF (MARE) | TGCTGASTCAGCA
    MAF/NFE2 | MAF half-site | AAAWNTGCTGAS
    MEIS/PBX | PBX-HOX (Exd-Hox) | RTGATTRATK
    MEIS/PBX | PBX-HOX (Exd-Hox) | TGATTTAYG
    MEIS/PBX | PBX-MEIS | TGAKTGACAG
    NFI | NFI | TTGGCNNNNNGCCAA
    NFI | NFI half-site | YTGCCAA
    Nuclear receptor | Nuclear receptor half-site | RAGGTCA
    Nuclear receptor | Nuclear receptor DR0 (GCNF) | CAAGKTCAAGGTCA
    Nuclear receptor | Nuclear receptor DR1 (PPAR/RXR/COUP-TF) | RGGTCAAAGGTCA
    Nuclear receptor | Nuclear receptor DR2 (RAR) | AGGTCANNAGGTCA
    Nuclear receptor | Nuclear receptor DR3 (VDR) | RGKTCANNNRGTTCA
    Nuclear receptor | Nuclear receptor DR4 (LXR/TR/PXR) | RGKTCANNNNAGKTCA
    Nuclear receptor | Nuclear receptor DR5 (RAR) | RGKTCANNNNNAGKTCA
    Nuclear receptor | Nuclear receptor IR0 (RAR/TR) | AGGTCATGACCT
    Nuclear receptor | Nuclear receptor IR1 (FXR/EcR) | AGGTCANTGACCT
    OCT | OCT (POU) | TATGCAAAT
    OCT | OCT dimer (MORE) | ATGCATATGCAT
    REST | REST half-site | TTCAGCACC
    REST | REST half-site | GGACAGCKCC
    RFX | RFX (X-box) | GTTRCCATGGYAAC
    SOX | SOX dimer | ACAAWGNNNNCWTTGT
    TBP | TATA box | TATAWAWR
    TEAD | TEAD dimer | RCATTCCNNRCATTCC
    ZNF143/THAP11 | ZNF143/THAP11 | ACTACAWNTCCCAG

    ABF1 | Abf1 | RTCAYNNNNNACGR
    GAL4 | Gal4 | CGGNNNNNNNNNNNCCG
    HAP1 | Hap1 | CGGNNNTANCGG
    PUT3 | Put3 | CGGNNNNNNNNNNCCG
    RPN4 | Rpn4 | GGTGGCAAA
    STB3 | RRPE (Stb3/Sfp1) | TGAAAAATTTT
    STB5 | Stb5 | CGGNNNTATA
    UME6 | URS1 (Ume6) | TAGCCGCCGA

    bZIP | bZIP (G-box) | GMCACGTGKC
    bZIP | bZIP (TGA) | TGACGTCAKC
    DOF | DOF | WAAAAGY
    MADS | MADS (CArG box) | CCWAWWWWGG
    MYB-related | MYB-related (evening element) | AAATATCT
    MYB-related | MYB-related (telo-box) | AAACCCTAA
    WRKY | WRKY (W-box) | RGTCAAC
"""
_BLUR = 0.1


@cache
def textbook_sites() -> list[Motif]:
    rows = (map(str.strip, line.split("|")) for line in _SITES.splitlines() if line)
    return [
        Motif(
            word, blurred(Consensus.of(word).probabilities, _BLUR), family=family, usual_name=name
        )
        for family, name, word in rows
    ]
