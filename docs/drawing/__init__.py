"""The pictures of the manual. Each function takes the `Runs`, and gives a figure or a PNG file."""
