"""Finding the sites of weight matrices: in sequences, along a genome, and over variants."""
