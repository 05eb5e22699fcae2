"""What training holds fixed. What follows from the data is in `hyperparameters`."""

# Initialisation.
PATCHES_PER_FILTER, KMEANS_ITERATIONS = 100, 10
ITERATIONS_BEFORE_STEPS = 2  # Against shuffles, a mere start gains nothing from more.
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

# Values.
HUBER_DELTA = 3.0  # In spreads. A larger error counts linearly, so that outliers pull little.
SPREAD_TAIL = 0.05  # Values beyond this quantile do not widen the spread.
OUTPUTS = {  # The fraction of the values that lies beyond either end of an output's range.
    "linear": None,
    "saturating": 0.002,  # For a few strong binders above a floor.
    "strongly saturating": 0.05,  # For assays that level off at both ends.
}

# Filters of several widths, which are trained apart and averaged.
SHUFFLE_WIDTHS, GIVEN_WIDTHS = (8, 12), (6, 9, 12)
MAX_TO_MIX = 2500  # Positives against shuffles. With more, wide filters alone do better.
MIN_MIXED_FILTERS = 64  # With fewer, each width would get too few.
ORIENTING_SAMPLE = 200  # Positives of each task, on which the widths agree on a strand.
RIDGE_BY_WIDTH = -2.5  # An exponent. Narrow filters match more often, and need a stronger ridge.

# The choices that validation data makes, where negatives or values are given.
GIVEN_RIDGE = 3.0  # Where the search starts, relative to the ridge against shuffles.
RIDGE_STEP, MAX_RIDGE_STEPS, MIN_Z_TO_GO_ON = 4.0, 5, 0.5  # Only all steps together face `MIN_Z`.
MIN_TO_TUNE, MAX_TO_TUNE = 300, 40_000  # Sequences of a task, and of a class that are used.
VALIDATION_FRACTION, VALIDATION_ROWS, MAX_SPLITS = 0.2, 1000, 3  # Few data are split several times.
TRIAL_STEPS, TRIAL_FILTERS = 0.5, 32  # Of the steps, and for each width. They rank choices alike.
USUAL_TRIALS = 10  # For the progress bar.
MIN_Z = 2.0  # Standard errors that a change must gain. With fewer, noise undoes good defaults.
MIN_Z_FOR_VALUES = 0.5  # For one strand and for saturation, which assays have as often as not.
CALIBRATION_PRIOR, MIN_CALIBRATION = 4.0, 0.25  # Keep the factor on scores near 1, and positive.

# Weights by position.
BINS, BIN_SMOOTHING = 11, 1.2  # Neighbouring bins are alike, over about so many.
MIN_BIN_VARIANCE = 0.05  # Rougher profiles are left out, which saves time.
ALIGNED_FRACTION = 0.9  # Of the sequences, which must have one length.
POSITION_RIDGES = 1000.0, 100.0  # As so many sequences that say that position does not matter.
POSITION_PAIRS, POSITION_ITERATIONS = 8192, 2  # Bound the time.

# Learning the held-out sequences, once they have tested the model.
REFIT_STEPS, REFIT_RATE = 0.3, 0.5  # Of the first schedule's: nearly as good as a new start.

# Choosing the width against a genome, on held-out data.
MIN_TO_CHOOSE = 300  # Held-out positives. With fewer, noise would decide.
DETECTION_BASES = 10_000_000  # Of random windows, so that the positives are rare among them.
MIN_GAIN = 1.02  # In auPRC, over the narrowest, which scans fastest.

# `discover` on one set of peaks.
QUICK_FILTERS = 128  # In pairs.

# Reporting.
RELIABLE_POSITIVES = 100  # With fewer, only a strong motif shows.
CURVE_POINTS = 50  # A single step's loss is noisy.
