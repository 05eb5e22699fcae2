"""Alphabets, encoded sequences, genomic regions and shuffles."""

from cknseq.sequences.alphabet import BY_NAME, DNA, PROTEIN, Alphabet, Codes
from cknseq.sequences.collection import Floats, Indices, Mask, Sequences
from cknseq.sequences.records import Records
from cknseq.sequences.regions import MISSING, Chromosomes, Coordinates, Regions

__all__ = ["BY_NAME", "DNA", "PROTEIN", "Alphabet", "Codes", "Floats", "Indices", "Mask"]
__all__ += ["MISSING", "Chromosomes", "Coordinates", "Records", "Regions", "Sequences"]
