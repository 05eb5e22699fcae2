"""The back end "fused" on an NVIDIA GPU: Triton kernels for one exponential layer on DNA or RNA."""
