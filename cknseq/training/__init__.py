"""Fitting a model: one plan, and one loop that takes its loss as an argument."""
