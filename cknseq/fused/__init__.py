"""Back ends that turn sequences into pooled filter responses."""
