"""What the pages share. Every value is escaped."""

from typing import Any

from jinja2 import BytecodeCache, Environment, PackageLoader, StrictUndefined
from jinja2.bccache import Bucket

from cknseq.formats.tsv import percent, scientific
from cknseq.jit import cache
from cknseq.motifs.logo import colours, outlines
from cknseq.report import figures
from cknseq.report.tables import versions


class _Cache(BytecodeCache):
    """Compiled templates on disk, since compiling them takes longer than filling them."""

    def load_bytecode(self, bucket: Bucket) -> None:
        bucket.bytecode_from_string(cache.read(f"template.{bucket.key}") or b"")

    def dump_bytecode(self, bucket: Bucket) -> None:
        cache.write(f"template.{bucket.key}", bucket.bytecode_to_string())


def render(template: str, letters: str, **values: Any) -> str:
    environment = Environment(
        bytecode_cache=_Cache(),
        loader=PackageLoader("cknseq.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(count="{:,}".format, percent=percent, scientific=scientific)
    environment.globals.update(figures=figures, outlines=outlines(), colours=colours(letters))
    environment.globals["versions"] = ", ".join(map(" ".join, versions().items()))
    return environment.get_template(template).render(**values)
