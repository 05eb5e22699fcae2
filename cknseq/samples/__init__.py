"""Motifs across samples: a table of rows by samples, and each motif's activity in each."""
