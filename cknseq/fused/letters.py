from cknseq.model.layers import LetterLayer

__all__ = ["LetterLayer"]
