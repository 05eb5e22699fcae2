"""The folder of `variants --report`."""

import base64
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import pandas as pd

from cknseq.files.writing import Content
from cknseq.formats.tsv import format_tsv
from cknseq.inference.effects import ModelEffects
from cknseq.inference.known_effects import EVEN_ODDS_P_VALUE, KnownEffects
from cknseq.inference.top_variants import Ranked
from cknseq.motifs.matrix import LETTERS
from cknseq.report import variant_tables as tables
from cknseq.report.templating import render
from cknseq.report.variant_plotting import plot_variant, shortened

LOOKALIKES = ("figures/variant_*",)

_LISTED_EFFECTS = 6  # Under each picture.


class Run(NamedTuple):
    """What the page says of the whole input. `kept` are the titles of the user's columns."""

    source: str
    scorer: str
    scored: int
    total: int
    unscored: str
    kept: Sequence[str]


def render_files(
    ranked: Sequence[Ranked], effects: ModelEffects | KnownEffects, run: Run, formats: Sequence[str]
) -> dict[str, Content]:
    """The content of each file, by its name within the folder."""
    files: dict[str, Content] = {}
    cards: list[dict[str, Any]] = []
    for rank, top in enumerate(ranked, 1):
        images = draw(top, effects, formats)
        files |= {f"figures/variant_{rank}.{suffix}": image for suffix, image in images.items()}
        leading = [effect for effect in top.effects if effect.get("rank_in_family", 1) == 1]
        image = base64.b64encode(images["svg"]).decode()
        card = {"title": _title(top), "kept": top.variant.kept, "image": image}
        cards.append(card | {"effects": leading[:_LISTED_EFFECTS]})
    page = render(
        "variants.html",
        LETTERS,
        cards=cards,
        run=run,
        count=len(effects.tasks if isinstance(effects, ModelEffects) else effects.motifs),
        has_model=isinstance(effects, ModelEffects),
        suffixes=list(dict.fromkeys(["svg", *formats])),
        even_odds=EVEN_ODDS_P_VALUE,
    )
    return files | {"report.html": page, "top.tsv": _top_table(ranked, run.kept)}


def draw(
    ranked: Ranked, effects: ModelEffects | KnownEffects, formats: Sequence[str]
) -> dict[str, bytes]:
    """The figure of a variant's largest effect, as SVG and in these formats."""
    effect = ranked.effects[0]
    source = effect.get("task") or f"{effect['motif_alt_id']} ({effect['motif_id']})"
    numbers = "score {ref_score:.3g} → {alt_score:.3g}, impact {impact:+.3g}".format_map(effect)
    subtitle = f"{shortened(source, 50)}: {numbers.replace('-', '−')}"
    site = f": {shortened(effect['label'], 24)} site {effect['effect']}" if effect["label"] else ""
    basis, suffixes = effects.basis(ranked.pair, effect), dict.fromkeys(["svg", *formats])
    return plot_variant(ranked.pair, basis, _title(ranked) + site, subtitle, suffixes)


def _title(ranked: Ranked) -> str:
    chromosome, position, name, ref, alt = ranked.variant[:5]
    place = f"{shortened(chromosome, 20)}:{position:,} {shortened(ref, 8)}>{shortened(alt, 8)}"
    return place if name == "." or str(position) in name else f"{shortened(name, 20)}, {place}"


def _top_table(ranked: Sequence[Ranked], kept: Sequence[str]) -> Iterator[str]:
    variants = [top.variant for top in ranked]
    effects = pd.DataFrame([top.effects[0] for top in ranked])
    effects = effects.drop(columns=[*tables.INTERNAL, "rank_in_family"], errors="ignore")
    if variants and variants[0].columns:
        effects["alt_from"] = [variant.columns[1] for variant in variants]
    ranks = pd.DataFrame({"rank": range(1, len(ranked) + 1)})
    parts = ranks, tables.given_columns(variants), effects, tables.kept_columns(variants, kept)
    table = tables.side_by_side(parts)
    return format_tsv(list(table.columns), tables.cells_of(table))
