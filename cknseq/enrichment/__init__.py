"""Tests of any matrix against negatives: enrichment, centrality, spacing. They need no model."""
