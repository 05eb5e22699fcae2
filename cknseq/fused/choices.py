"""What the back ends offer. Importing this loads neither torch nor numba."""

BACKENDS = ("auto", "fused", "reference")
DEVICES = ("auto", "cpu", "cuda")
FUSED_WIDTHS = range(4, 33)
