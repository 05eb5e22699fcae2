"""The parts and releases of the bundled JASPAR. Importing this loads no numpy."""

TAXA = ("vertebrates", "plants", "insects", "fungi", "nematodes", "urochordates", "diatoms", "all")
RELEASES = {"2026": "54, D184", "2024": "52, D174"}  # In Nucleic Acids Research; the default first.
PARTS = {taxon: (taxon, next(iter(RELEASES))) for taxon in TAXA} | {
    f"{taxon}-{year}": (taxon, year) for year in RELEASES for taxon in TAXA
}
