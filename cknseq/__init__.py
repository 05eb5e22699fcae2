"""DNA motif discovery with convolutional kernel networks."""
