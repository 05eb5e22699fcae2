"""The thresholds and sample sizes of motif discovery. docs/method.md describes the steps."""

# Candidates.
PREIMAGE_STEPS, PREIMAGE_STEP_SIZE = 60, 0.3  # Of gradient ascent, where there is no closed form.
MAX_CANDIDATES = 100  # Each costs a pass over the training sample.
MIN_IMPORTANCE = 0.01  # Without a test, nothing else keeps noise off the list.
MAX_AGAINST = 3  # Motifs that lower the score are untested, so only the clearest are listed.

# Samples.
TRAINING_BASES, TEST_BASES = 1_000_000, 3_000_000  # Bound the time; the test needs more power.
LEADING_PEAKS = 1000  # Peak files are sorted by strength, and the strongest pick the first motif.
MAX_SHUFFLES, MAX_GENOMIC_COPIES = 100, 10  # For each positive. More add little power.
REPEAT_KMER = 22  # Rarely shared by chance.
REPEAT_MARGIN = 50  # Copies of a repeat have diverged, so they reach beyond an identical k-mer.
UBIQUITOUS_FRACTION = 0.05  # A k-mer in more sequences is an adapter or a finding, not a repeat.

# Refinement.
FIRST_BLUR = 0.25  # A pre-image has exact zeros, and sites with those bases would never count.
MAX_ROUNDS, CONVERGED = 6, 0.01  # It ends when no probability changes by more.
MIN_PREIMAGE_CORRELATION = 0.7  # Or a weak motif slides into whatever repeat is common.
FLANK, OUTER_FLANK = 12, 5  # A motif may grow this far; the far ends give the local background.
EDGE_BITS = 0.15  # What a position must carry to be worth its place.
MIN_SITES = 5  # Beyond chance. Fewer cannot be counted into a matrix.
THRESHOLD_ODDS = 2.5  # At 2, a site at the threshold would be real half of the time.
MAX_CHANCE_FRACTION = 0.25  # Of negatives with a site, in counting. More would only add noise.

# Selection, on training data.
PROMISING_Z, MIN_Z = 3, 4  # Before and after refinement, which flatters the enrichment.
SPARE_MOTIFS = 2  # Selected beyond `max_motifs`, since some will fail the test.
TRIES_PER_MOTIF = 2  # Each try raises every E-value.
MIN_OWN_FRACTION = 0.5  # Of a motif's excess of sites, which must lie outside earlier motifs'.
CORE_BITS = 0.3  # Fainter flanks are not erased, since a neighbouring motif may lie in them.
ERASING_ODDS = 1.25  # Weak sites go too, or they would come back as a variant of the motif.

# The held-out test, and names.
MAX_STRATA, MIN_STRATUM = 8, 20  # By length. Small strata would cost power.
NAMING_Q, NAMING_CORRELATION = 0.1, 0.75  # A significant match may still look unlike the motif.
RELATIVES_CORRELATION = 0.06  # Below the best match's: one family's matrices lie this close.
MAX_MATCHES = 8  # Large families would fill the table.
