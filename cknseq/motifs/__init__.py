"""Weight matrices: comparing, merging, matching and drawing them, and finding their sites."""
