"""Labelled sequences: reading them, drawing negatives, splitting them, and metrics."""
