"""The thresholds and sample sizes of motif discovery. docs/method.md describes the steps."""

import math

# Seeds.
PREIMAGE_STEPS, PREIMAGE_STEP_SIZE = 60, 0.3  # Of gradient ascent, where there is no closed form.
MAX_PREIMAGES, WORDS = 40, 20  # Each costs a pass over the sample.
MAX_WHOLE_SEED, SEED_CORE = 12, 8  # A wider filter buries a short motif in noise, so it is cut.
MIN_IMPORTANCE = 0.01  # Without a test, nothing else keeps noise off the list.
MAX_AGAINST = 3  # Motifs that lower the score are untested, so only the clearest are listed.

# The contrast, and the sample of it that is searched. Sizes in bases bound the time.
POSITIVE_BASES, NEGATIVE_BASES, SAMPLE_BASES = 10_000_000, 4_000_000, 900_000
MIN_SAMPLE, SAMPLE_RATIO = 2000, 1.5  # Positives, however long; and negatives for each.
LEADING_PEAKS = 1000  # Peak files are sorted by strength, and the strongest pick the first motif.
MAX_NEGATIVES, MAX_STAND_INS = 100, 20  # For each positive. More add little power.
STRATUM_SIZE, MIN_STRATA = 4, 16  # The size counts the smaller class.
MIN_SPREAD = 0.02  # A feature that varies less, such as an equal length, splits no stratum.
MIN_KNOWN = 6  # With a shorter run of known letters, a sequence holds no motif.
GC_GAP, CPG_GAP = 0.03, 0.01  # Between the classes, from which the user is told.

# Copies.
COPY_SCORE, COPY_DROP = 34, 8  # Matches less mismatches: more than two sites of one motif reach.
READ_SCORE = 0.8  # For each base of a short read, which may so have 10% errors.
COPY_KMER_BITS = 24  # Diverged copies of a repeat still share such a k-mer.
REPEAT_EXCESS = 0.3  # Of the sites beyond chance: the fraction in repeats that is flagged.

# Sites, in bits.
MIN_SCORE, THRESHOLDS, MAX_POINTS = 5.0, 8, 6  # A point for each bit from a threshold on.
SPREADS = math.inf, 50.0, 20.0, 8.0  # In bp: how fast sites may thin out from the summit.
DISTAL_FRACTION = 0.05  # The density of sites far from it, relative to that at the summit.
# How much more common a score is in positives, where it makes a site. At 2, half are real.
THRESHOLD_ODDS, COUNTING_ODDS, CLAIMING_ODDS = 2.5, 2, 1.25
MIN_FOLD_OVER_SHUFFLES = 2  # Any DNA has many words up to twice as often as its shuffles.
CORE_BITS = 0.3  # Fainter flanks are not claimed.
MARGIN_BITS = 5  # Two variants of one motif seldom differ by more on a site.
MIN_OWN_FRACTION = 0.35  # Of a motif's sites beyond chance, which no other motif may explain.
PART_CORRELATION, PART_EVIDENCE = 0.85, 0.5  # Over all of the part; of the whole's log E.
WHOLE_ENRICHMENT = 0.9  # Of its part's, from which the whole motif replaces it.

# Refinement.
FIRST_BLUR = 0.25  # A seed has exact zeros, and sites with those bases would never count.
SEED_SITES, PSEUDOCOUNT = 2, 0.5  # The prior: the seed counts as so many sites.
ROUNDS, JOINT_ROUNDS, CONVERGED = 4, 2, 0.02  # It ends when no probability changes by more.
FLANK, OUTER_FLANK = 12, 5  # A motif may grow this far; the far ends give the local background.
EDGE_BITS = 0.15  # What a position must carry to be worth its place.
MIN_SITES = 4  # Beyond chance. Fewer cannot be counted into a matrix.
BLEND_BITS = 0.9  # What one letter tells of the rest. Two positions that differ give 1.
BLEND_NOISE = 3  # Each position's share counts beyond so many times what chance gives.
PLENTY_OF_SITES = 300  # From here on, a matrix's noise is small.
MAX_CHANCE_FRACTION = 0.25  # Of negatives with a site, in counting. More would only add noise.

# Selection. These bound the time, and have no bearing on validity.
MIN_SEED_BITS = 10  # Refinement does not lift a weaker seed to significance.
DOUBTFUL_BITS = 15  # So far below significance in the sample, a motif is still tested.
MAX_FAILURES = 8  # In one pass over the seeds.
SPARE_MOTIFS = 3  # Selected beyond `max_motifs`, since some will be dropped.
MAX_NEAR_MISSES, NEAR_MISS_LOG10_EVALUE = 10, 3  # Chance alone gives larger E-values.

# The prior on patterns. Any prior gives valid E-values, and one that fits real motifs gives power.
SYMBOLS = (  # The probabilities of the leading letters, and the prior of all such symbols.
    ((0.95,), 0.54),
    ((0.7,), 0.16),
    ((0.47, 0.47), 0.15),
    ((0.72, 0.24), 0.1),
    ((0.32, 0.32, 0.32), 0.05),
)
GAP_OPENS, GAP_GOES_ON, PATTERN_GOES_ON, PALINDROMES = 0.15, 0.7, 0.88, 0.25

# Finding a matrix's best pattern.
BITS_PER_SITE = 3  # About what a site adds to the evidence.
POLISHING_WINDOWS, PALINDROME_CORRELATION = 5000, 0.6
CERTAIN_BITS = 70  # Beyond this evidence, no better pattern is sought.
MAX_NEWTON_STEPS = 30

# Values.
EXTREME_FRACTION, MAX_EXTREMES = 0.25, 500  # Searched at either end. More add mostly half-sites.
EFFECT_TAIL = 0.01  # Values beyond this quantile count as the quantile, in a motif's effect.
MIN_CARRIERS = 5  # Held-out sequences with a site, and without. Fewer give no effect.

# Known motifs.
KNOWN_Q = 0.01  # From which a known motif counts as enriched.
KNOWN_FOLD_OVER_SHUFFLES = 1.5  # The null hypothesis, since any DNA differs from its shuffles.
MIN_SCORE_RANGE = 3.0  # In bits, from the lowest threshold to a matrix's best score.

# Positions. Sites of a bound factor lie within some tens of bp of the summit.
CENTRAL_RADII, CENTRAL_P = (5, 10, 20, 35, 50, 75, 100, 150, 250), 0.001
MAX_CENTRAL_CHANCE = 0.6  # A wider window is no centre.

# Spacings.
MAX_GAP, NEIGHBOURING_GAPS = 100, 8  # In bp. A gap is compared with so many on either side.
MAX_OVERLAP = 4  # In bp. The halves of a composite site share their flanks.
MICROSATELLITE = 14  # So many bases in a row repeat a unit of up to four.
MIN_GAP_FOLD = 1.5  # Over those, since sites that gather at a summit favour all short gaps.
SPACED_KNOWN = 8  # Families without a motif of their own that are paired with the found ones.
SYMMETRY = 0.9  # With its reverse complement, from which a matrix has no strand.

# Names.
SAME_MOTIF = 0.8  # Pearson's r over the whole of a known matrix.
NAMING_Q, NAMING_CORRELATION = 0.1, 0.75  # A significant match may still look unlike the motif.
RELATIVES_CORRELATION = 0.06  # Below the best match's: one family's matrices lie this close.
MAX_MATCHES = 8  # Large families would fill the table.
