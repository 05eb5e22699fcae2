"""Encoded sequences, their shuffles and their splits."""
