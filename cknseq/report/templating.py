"""What the pages share. Every value is escaped."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from cknseq.formats.tsv import percent, scientific
from cknseq.motifs.logo import colours, outlines
from cknseq.report import figures
from cknseq.report.tables import versions


def render(template: str, letters: str, **values: Any) -> str:
    environment = Environment(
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
