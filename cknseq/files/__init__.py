"""Compressed input and atomic output."""
