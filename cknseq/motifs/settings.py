"""What several modules take a motif, and a tandem repeat, to be."""

MOTIF_WIDTHS = (5, 30)  # Narrower is no motif, and wider is a repeat.

# How many copies of a unit make a tandem repeat, by its length in bp. Units of 5 or 6 may be
# half-sites, of which nuclear receptors bind two in a row, and IRF and DOF factors three.
REPEAT_COPIES = {1: 3, 2: 3, 3: 3, 4: 3, 5: 4, 6: 4}
