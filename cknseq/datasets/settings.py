"""How sequences are grouped and held out, and how genomic negatives are drawn."""

MIN_CLASS_SIZE = 10  # Fewer sequences cannot be trained on and held out.

# Related sequences, which stay in one fold.
KMER, MINIMIZER_SPAN = 32, 9  # Sequences that overlap by 40 bp then share a minimizer.
MAX_KMER_COPIES = 50  # A k-mer in more sequences of a task is a repeat or an adapter.
MAX_MINIMIZERS = 8_000_000  # More are taken in several passes, to bound memory.
GROUPING_BASES = 10_000_000  # Hashed at once, for the same reason.

# Reads, and their constant flanks.
CONSTANT_FRACTION, MIN_FLANK, MAX_FLANK = 0.9, 6, 200  # Allows for sequencing errors.
MAX_INSERT = 40  # In bp, between the flanks: the longest random region of common SELEX libraries.

# The held-out fold.
MAX_HELD_OUT = 5000  # Positives. More would add little precision, and be lost to training.
SHIFT_FRACTION = 0.25  # Training shifts a window this far, so held-out ones keep that distance.
MIN_CHROMOSOMES = 8  # With fewer, whole chromosomes are too coarse, and blocks are held out.
MAX_BLOCK, MIN_BLOCKS = 1_000_000, 60  # Long enough to keep neighbours together, yet many.
MIN_BACKGROUND_WINDOWS = 50  # With less room for held-out negatives, more regions are held out.
BACKGROUND_SAMPLE = 2000  # Random positions that stand for the genome in choosing those regions.
CURVE_POINTS, SCATTER_POINTS = 200, 600  # What is kept of a test, for its figures.

# Genomic negatives.
GC_BINS, REPEAT_BINS = 51, 5  # Matched to 2% of GC and 25% of repeats, which a genome can fill.
BASES_PER_ROUND, MAX_ROUNDS = 20_000_000, 25  # Bound the memory and time for rare compositions.
CPG_BINS, MAX_CPG = 5, 0.12  # Even in the root of the fraction, up to that of a CpG island.
CPG_ROUNDS, MIN_MATCHES = 2, 4  # With fewer windows for each positive, its composition is too rare.
MAX_UNMATCHED_FRACTION = 0.01  # The last bins would take most of the time; they get the nearest.
MAX_GC_GAP = 0.04  # Beyond it composition counts as signal, and the user is warned.
MIN_KMER = 12  # Shorter k-mers of the positives would exclude most of the genome.

# The default window of the search for motifs.
PEAK_FRACTION, MAX_SEARCH_WINDOW = 0.75, 301  # Of the median width. Longer ones dilute the sites.
