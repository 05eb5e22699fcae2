"""Results as tables, matrices, logos and a web page."""
