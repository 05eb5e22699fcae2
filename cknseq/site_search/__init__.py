"""Finding the sites of weight matrices: in sequences, along a genome, and over variants.

`finder` takes one matrix at a time and `bank` many at once. On these, `known` finds the sites of
known motifs in a `target`, with their p-values, and `alleles` the best site over a variant.
"""
