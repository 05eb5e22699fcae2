"""Sequences in a column of a table: CSV, TSV, DeepBind's files, or one sequence a line."""

import logging
import re
import statistics
from collections.abc import Sequence

import numpy as np

from cknseq.errors import DataError, OptionError
from cknseq.formats.columns import Roles, checked_columns, column_named, named_columns
from cknseq.formats.labels import holds_labels, read_labels
from cknseq.formats.layouts import PLACEHOLDER, PROTEIN_TITLES, SEQUENCE_TITLES, Choices
from cknseq.formats.table import Row, Table, find_table
from cknseq.formats.values import MISSING_CELL
from cknseq.sequences import Mask

log = logging.getLogger(__name__)

# Both take in a broken sequence, or one of the other kind, so that it is refused as that.
_DNA = r"(?i:[ACGTUN]++|(?=\S*?[ACGTUN]{8})[^\s,;|]++|(?=.*[ACGTUN]{4})[A-Z]{12,})|[A-Z*]{15,}"
_PROTEIN = r"(?!TRUE$|FALSE$)[A-Z*]{3,}|[A-Za-z*]{9,}"


def find_sequences(
    head: Sequence[Row], source: str, choices: Choices, is_protein: bool
) -> tuple[Table, Roles] | None:
    """The table of these first lines, if a column holds sequences; and what its columns mean."""
    titles = dict(SEQUENCE_TITLES)
    titles["sequence"] += f" {PROTEIN_TITLES}" * is_protein

    def candidates(table: Table) -> list[int]:
        roles = named_columns(table, titles, choices)
        columns = [roles["sequence"]] if "sequence" in roles else range(min(table.width, 1000))
        pattern = _PROTEIN if is_protein else _DNA
        return [at for at in columns if 2 * table.matching(at, pattern).sum() >= len(table.rows)]

    def is_header(table: Table) -> bool:
        roles = named_columns(table, titles, choices.by_title)
        is_named = "sequence" in roles or (is_protein and "protein" in table.keys)
        return is_named or (bool(roles) and not re.search("[ACGTU]{8}", " ".join(table.titles)))

    table = find_table(head, Table(source), is_header, lambda table: bool(candidates(table)))
    if table is None:
        return None
    roles, found = named_columns(table, titles, choices), candidates(table)
    if choices.mutant is not None:
        roles["mutant"] = column_named(table, choices.mutant)
        if not (found := [column for column in found if column != roles["mutant"]]):
            raise OptionError(
                f"{source}: {table.name(roles['mutant'])} cannot hold both the references and the "
                "mutants; add --column sequence=…"
            )
    if len(found) > 1:  # Alleles and fold letters look like very short sequences.
        found = [column for column in found if max(map(len, table.cells(column))) > 4] or found
    if len(found) > 1:
        kind, names = "protein" if is_protein else "DNA", " and ".join(map(table.name, found[:2]))
        raise DataError(f"{source}: {names} both hold {kind}; choose with --column sequence=…")
    return table, roles | {"sequence": found[0]}


def without_units(table: Table, column: int) -> Table:
    """The table without a first row of units: no sequence, and only text above numbers."""
    if not table.titles or len(table.rows) < 2 or table.cells(column)[0] not in ("", "-"):
        return table
    is_first = np.arange(len(table.rows)) == 0
    first, rest = table.select(is_first), table.select(~is_first)
    is_units = all(np.isnan(first.numbers(at)[0]) for at in first.leading) and any(
        not first.matching(at, PLACEHOLDER)[0] and np.isfinite(rest.sample.numbers(at)).all()
        for at in first.leading
    )
    if is_units:
        log.info(f"{table.source}, line {table.lines[0]}: skipped, as a row of units")
    return rest if is_units else table


def parse_sequences(
    table: Table, roles: Roles, choices: Choices
) -> tuple[list[str], list[str], Mask | None]:
    """Names, sequences and labels."""
    checked_columns(table, SEQUENCE_TITLES, choices)
    usual = statistics.mode(map(len, table.sample.rows or [()]))
    table.check_width(roles["sequence"] + 1, len(table.titles) or usual)
    others = [at for at in range(min(table.width, 1000)) if at not in roles.values()]
    flags = [at for at in others if holds_labels(table if table.width <= 3 else table.sample, at)]
    names = (at for at in others if at not in flags and _are_names(table.sample.cells(at), at))
    labelled = flags if not table.titles and table.width <= 3 and len(flags) == 1 else []
    for role, column in ("name", next(names, None)), ("label", next(iter(labelled), None)):
        if column is not None and role not in choices.roles:
            roles.setdefault(role, column)
    summary = f"sequences from {table.name(roles['sequence'])}, in the file's order"
    labels = read_labels(table, roles, choices, summary)
    numbers = map(str, range(1, len(table.rows) + 1))
    ids = table.cells(roles["name"]) if "name" in roles else list(numbers)
    return ids, table.cells(roles["sequence"]), labels


def mutant_texts(table: Table, roles: Roles) -> list[str]:
    """Each row's mutant sequence, which is empty where it has none."""
    column = roles["mutant"]
    cells = zip(table.cells(column), table.matching(column, MISSING_CELL), strict=True)
    texts = ["" if is_missing else cell for cell, is_missing in cells]
    pairs = zip(texts, table.cells(roles["sequence"]), strict=True)
    are_whole = [4 * len(text) >= len(reference) for text, reference in pairs if text]
    if 2 * sum(are_whole) <= len(are_whole):
        raise DataError(
            f"{table.source}: {table.name(column)} must hold the mutants' whole sequences, or "
            "their names with --design; `cknseq variants` takes alleles"
        )
    return texts


def _are_names(cells: list[str], column: int) -> bool:
    """Whether these are mostly distinct texts, or a first column of distinct whole numbers."""
    if all(re.fullmatch(r"[\d.,eE+\-]*", cell) for cell in cells):
        return column == 0 and all(map(str.isdecimal, cells)) and len(set(cells)) == len(cells)
    return len(set(cells)) > len(cells) / 2
