"""From pre-images and sequences to a short list of fitted, tested and named motifs."""
