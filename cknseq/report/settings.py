"""How much the pages and figures show."""

MAX_ATTRIBUTION_BASES = 200  # Letters of a wider logo could not be read.
MAX_CURVE_POINTS = 400  # About a chart's width in pixels.
SCATTER_TAIL = 0.05  # Points far beyond these quantiles are not drawn.
HISTOGRAM_BINS = 31  # At most.
MIN_RANK_BIN, MAX_RANK_BINS = 20, 40  # Sequences in a bar; bars.
MAX_MAP_SITES = 1200  # More would overlap, and only make the page larger.
FEW_MAP_SITES = 400  # These get larger marks.
MAX_FAMILY_LINES, MAX_FAMILY_ROWS = 5, 12  # In messages, and on a page before it is unfolded.
OPEN_SPACING_FIGURES, MAX_SPACING_FIGURES = 9, 45  # On a page; figures/ has all.
SPACING_FIGURE_GAPS = 40  # At least.
OPEN_MOTIFS = 3  # The others are folded away.
MAX_HEAT_MAP_MOTIFS = 40  # As many columns as fit a screen.
MAX_CATALOGUE_LOGOS = 300  # More would make the page slow to open.

# When a remark is worth making.
NOTABLE_FRACTION = 0.1  # Of the positives.
FEW_POSITIVES = 200  # With fewer, a motif in a tenth of them often goes unseen.
TELLING_AUROC = 0.65  # Well beyond chance, on a held-out part of that many.
