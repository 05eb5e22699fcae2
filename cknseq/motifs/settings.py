"""When matrices are the same motif, and how they are merged, trimmed, flagged and scored."""

# The same motif.
OVERLAP_CORRELATION = 0.72  # Pearson's r over the positions that overlap.
# The mean r between two clusters that join. At 0.75, MAF's palindrome often joins its half-site.
CLUSTER_CORRELATION = 0.8
MIN_OVERLAP_FRACTION = 0.5  # Of one matrix's energy, or two flanks would match.
MIN_OVERLAP_BALANCE = 0.3  # Or a faint flank would pull in a second, whole motif.

# Merging and trimming.
FLANK_SHRINKAGE = 0.15  # A flank that few filters cover is drawn towards uniform.
STITCHED_EDGE_BITS = 0.25  # Pre-images are noisy, so fainter ends are cut.
MOTIF_WIDTHS = (5, 30)  # Narrower is no motif, and wider is a repeat.

# Flags.
# How many copies of a unit make a tandem repeat, by its length in bp. Units of 5 or 6 may be
# half-sites, of which nuclear receptors bind two in a row, and IRF and DOF factors three.
REPEAT_COPIES = {1: 3, 2: 3, 3: 3, 4: 3, 5: 4, 6: 4}
PERIODIC_CORRELATION = 0.76  # With itself, shifted by a unit. GC boxes stay below it.
REPEAT_WIDTH = 28  # A motif stops at 30, where a repeat would go on.
REPEAT_BITS = 32  # Even the long sites of REST and CTCF hold under 25.

MIN_PROBABILITY = 0.001  # So that one mismatch does not rule a site out.
MIN_GIVEN_PROBABILITY = 0.0001  # For `sites`: about what FIMO's pseudocount leaves of a zero.
