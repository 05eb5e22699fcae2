"""What the pages share. Every value is escaped."""

from contextlib import suppress
from typing import Any

from jinja2 import Environment, FileSystemBytecodeCache, PackageLoader, StrictUndefined
from jinja2.bccache import Bucket

from cknseq.formats.tsv import percent, scientific
from cknseq.jit.cache import writable_folder
from cknseq.motifs.logo import colours, outlines
from cknseq.report import figures
from cknseq.report.tables import versions


class _Cache(FileSystemBytecodeCache):
    """Compiling the templates takes longer than filling them. A full disk only costs that time."""

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


def render(template: str, letters: str, **values: Any) -> str:
    folder = writable_folder()
    environment = Environment(
        bytecode_cache=_Cache(str(folder)) if folder else None,
        loader=PackageLoader("cknseq.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(count="{:,}".format, percent=percent, scientific=scientific)
    environment.globals.update(
        figures=figures, outlines=outlines(), colours=colours(letters), versions=versions()
    )
    return environment.get_template(template).render(**values)
