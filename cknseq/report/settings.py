"""For remarks.py."""

# When a remark is worth making.
NOTABLE_FRACTION = 0.1  # Of the positives.
FEW_POSITIVES = 200  # With fewer, a motif in a tenth of them often goes unseen.
TELLING_AUROC = 0.65  # Well beyond chance, on a held-out part of that many.
