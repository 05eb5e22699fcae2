"""From pre-images and sequences to a short list of refined, tested and named motifs."""
