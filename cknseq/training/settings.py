"""What training holds fixed. What follows from the data is in `hyperparameters`."""

# Initialisation.
PATCHES_PER_FILTER = 100  # For k-means, whose filters are only a start.
MAX_WINDOWS, MAX_DEEP_PATCHES = 50_000, 20_000  # Bound its time, in the first and later layers.
DEEP_SAMPLE_BASES = 100_000  # The responses of all their windows are in memory at once.

# The convex fit of the head.
UNSUPERVISED_PAIRS = 16_384  # No gradient step follows, so the head needs a larger sample.
MAX_HEAD_VALUES, MAX_HEAD_BASES = 2**24, 20_000_000  # Bound that sample's memory and time.
NEWTON_ITERATIONS, NEWTON_TOLERANCE = 30, 1e-4  # A smaller gain is under the sampling error.
NEWTON_DAMPING = 1e-5  # Of each diagonal entry: filters may coincide, and differ widely in scale.
LINE_SEARCH_HALVINGS = 12  # A shorter step would gain nothing.

# Batches.
CROPPED_FRACTION = 0.1  # Cut off each drawn sequence, so that none is seen twice the same.
BASES_PER_DRAW = 500_000  # Batches are drawn together, since a call costs as much as a step.
REWEIGHTING_START, MINING_START = 0.15, 0.4  # Of the steps, by when the scores mean something.
RANKED_SAMPLE, MIN_RANK_Z = 6000, 2.5  # The test of whether the input is sorted by strength.
POOL_BASES, ALL_POOLS_BASES = 20_000_000, 200_000_000  # Of genomic negatives; each is scored once.
MATCHED_FRACTION, MAX_MATCHED_COPIES = 0.15, 10  # GC-matched ones keep GC from being the signal.
HARD_FRACTION = 0.7  # The other negatives are drawn evenly, which bounds the importance weights.

# Choosing the width on held-out data.
MIN_TO_CHOOSE = 300  # Held-out positives. With fewer, noise would decide.
DETECTION_BASES = 10_000_000  # Of random windows, so that the positives are rare among them.
MIN_GAIN = 1.02  # In auPRC, over the narrowest, which scans fastest.

# Reporting.
RELIABLE_POSITIVES = 100  # With fewer, only a strong motif shows.
CURVE_POINTS = 50  # A single step's loss is noisy.
