"""What cknseq refuses to go beyond. docs/formats.md lists these for users."""

MAX_LINE_LENGTH = MAX_SEQUENCE_LENGTH = 2**28  # Human chromosome 1 fits.
MAX_RECORDS = 10_000_000
MAX_BASES = 2**32
MAX_LINES = 100_000_000
MAX_MOTIF_WIDTH = 200
MAX_SPACED_MOTIFS = 100  # Every pair of them is tested.
MAX_GROUPS = 1000  # A column with more names its rows or cells.
MAX_SAMPLE_VALUE = 1e12  # Sums of squares stay within single precision.
MAX_TRAINING_LENGTH = 100_000  # On average.
WINDOW_RANGE = (1, 100_000)

# Unpacked data may be so many times its stored size, beyond a first allowance.
MAX_COMPRESSION_RATIO = 400
FREE_BYTES, FREE_GENOME_BYTES = 50_000_000, 1_000_000_000  # A genome may start with runs of N.
MAX_SMALL_FILE_SIZE = 100_000_000  # Characters in a sample sheet or a motif file.
MAX_WORKBOOK_BYTES = 500_000_000  # Unpacked.

FILTER_RANGE = (1, 4096)
WIDTH_RANGE = (1, 128)
SIGMA_RANGE = (0.15, 10.0)
SUBSAMPLING_RANGE = (1, 32)
MAX_LAYERS = 8
MAX_BINS = 101
MAX_TASKS = 10_000
MAX_ANCHOR_VALUES = 50_000_000
MAX_RECEPTIVE_FIELD = 10_000
MAX_EXPLAINED_VALUES = 200_000_000  # In each array of `explain`.
MAX_GRAM_ENTRIES = 250_000_000  # 2 GB.
MAX_EXACT_KERNEL_LENGTH = 5000  # Two sequences' positions make a matrix of their own.
MAX_MODEL_BYTES, MAX_MODEL_HEADER_BYTES = 2_000_000_000, 100_000_000
