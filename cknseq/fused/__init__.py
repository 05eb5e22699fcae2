"""Where `torch.load` looks for a class of a `Model` that release 0.1.0 pickled."""
