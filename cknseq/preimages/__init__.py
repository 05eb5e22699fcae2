"""From a model's filters to probability matrices, without any sequences."""
