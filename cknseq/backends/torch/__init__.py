"""The back end "reference": plain torch through `cknseq.core`, on the CPU or a GPU."""
