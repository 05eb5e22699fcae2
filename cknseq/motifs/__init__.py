"""Weight matrices: comparing, merging and drawing them."""
