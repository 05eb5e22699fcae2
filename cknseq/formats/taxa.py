"""The parts of the bundled JASPAR. Importing this loads no numpy."""

TAXA = ("vertebrates", "plants", "insects", "fungi", "nematodes", "urochordates", "diatoms", "all")
