"""From a model's filters to motifs: candidates, refinement, held-out tests and names."""
