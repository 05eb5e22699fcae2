"""The back end "fused": numba kernels on the CPU. Only deep models and training import torch."""
