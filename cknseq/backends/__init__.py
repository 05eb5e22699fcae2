"""Where the arithmetic runs: one protocol, in compiled kernels and in torch."""
