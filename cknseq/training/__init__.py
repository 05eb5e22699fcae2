"""Fitting and judging models."""
