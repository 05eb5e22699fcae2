"""What the commands do, as functions. `cknseq` exports the public ones."""
