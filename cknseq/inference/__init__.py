"""Using a trained model: scores, scans, variants, attributions, k-mers and Gram matrices."""
