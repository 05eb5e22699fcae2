"""The sample sizes and thresholds of inference, and the batch sizes that bound its memory."""

# The null distributions.
NULL_RUNS, NULL_RUN_LENGTH = 2**14, 256  # Four million windows resolve p-values down to 1e-6.
RANDOM_VARIANTS = 20_000  # Resolve a percentile to 0.005.

# Which motif a variant makes or breaks.
NOTABLE_PERCENTILE = 90  # A smaller change is no different from a random variant's.
SITE_P_VALUE = 5e-4  # Of the better allele's site: a window has dozens of chances at one.
MIN_CHANGE_BITS = 1.0  # The site's odds must at least halve or double.
EVEN_ODDS_P_VALUE = 1e-4  # Without a model, a site this rare is taken as bound half the time.
VARIANT_BLUR = 0.1  # A pre-image has exact zeros, which no real site respects.

# Another assembly is assumed if REF mismatches reach a count and exceed its fraction.
MISMATCH_LIMITS = (5, 0.5), (20, 0.1)

# Batches.
CHUNK = 2**20  # Bases or values in the working arrays of one thread.
WINDOW_BASES = 5_000_000  # Of windows that are cut from a genome at once.
VARIANT_SCORES = 100_000  # Variants × their tasks or sites, in one part of the table.
EXACT_KERNEL_BASES = 2500  # Each pair of batches makes a matrix of all their positions.

# The sites of matrices.
PIECE_BASES = 1 << 21  # Its words stay in a cache while all matrices pass over them.
SITES_AT_ONCE, MATRICES_AT_ONCE = 20_000_000, 256  # These bound the memory.
