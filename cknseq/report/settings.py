"""How much the pages and figures show."""

MAX_ATTRIBUTION_BASES = 200  # Letters of a wider logo could not be read.
MAX_CURVE_POINTS = 400  # About a chart's width in pixels.
HISTOGRAM_BINS = 15  # Odd, so that one bin is the centre.
MAX_HEAT_MAP_MOTIFS = 40  # As many columns as fit a screen.
MAX_CATALOGUE_LOGOS = 300  # More would make the page slow to open.
FEW_HELD_OUT = 20  # With fewer positives the test has little power, and the user is warned.
