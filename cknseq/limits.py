"""What cknseq refuses to go beyond. docs/formats.md lists these for users."""

LONGEST_LINE = LONGEST_SEQUENCE = 2**28  # Human chromosome 1 fits.
MOST_RECORDS = 10_000_000
MOST_LETTERS = 2**32
MOST_LINES = 100_000_000
MOST_MOTIF_POSITIONS = 200
LONGEST_IN_TRAINING = 100_000  # On average.
WINDOW_RANGE = (1, 100_000)

# Unpacked data may be so many times its stored size, beyond a first allowance.
MOST_EXPANSION = 400
FREE_BYTES, FREE_GENOME_BYTES = 50_000_000, 1_000_000_000  # A genome may start with runs of N.
LARGEST_SMALL_FILE = 100_000_000  # Characters in a sample sheet or a motif file.
LARGEST_WORKBOOK = 500_000_000  # Unpacked.

FILTER_RANGE = (1, 4096)
WIDTH_RANGE = (1, 128)
SIGMA_RANGE = (0.15, 10.0)
SUBSAMPLING_RANGE = (1, 32)
MOST_LAYERS = 8
MOST_TASKS = 10_000
MOST_ANCHOR_VALUES = 50_000_000
LONGEST_SPAN = 10_000
LARGEST_MODEL, LARGEST_MODEL_HEADER = 2_000_000_000, 100_000_000
