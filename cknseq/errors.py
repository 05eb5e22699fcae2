"""The errors that cknseq raises on purpose. Each message gives the cause and the remedy."""


class CknseqError(Exception):
    """Base of every error that is the input's or the caller's to mend."""


class DataError(CknseqError, ValueError):
    """A file or a set of sequences cannot be used."""

    @classmethod
    def at(cls, source: str, line: int, problem: str) -> "DataError":
        return cls(f"{source}, line {line}: {problem}")

    @classmethod
    def unreadable(cls, source: object, error: Exception) -> "DataError":
        cause = getattr(error, "strerror", None) or error
        cause = (
            "it is a folder; give a file in it" if isinstance(error, IsADirectoryError) else cause
        )
        return cls(f"cannot read {source}: {cause}")


class OptionError(CknseqError, ValueError):
    """A setting is out of range, or at odds with another."""


class OutputError(CknseqError):
    """A result cannot be written."""
