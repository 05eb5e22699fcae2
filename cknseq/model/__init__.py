"""The model: `Weights` and their file need no torch, and `Model` is their torch module."""
