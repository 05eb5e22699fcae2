"""What training holds fixed."""

CURVE_POINTS = 50  # A single step's loss is noisy.
