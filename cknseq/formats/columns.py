"""The one rule: a column has its meaning from an option, else its title, else a layout."""

import logging
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from cknseq.checks import check_choice
from cknseq.errors import DataError, OptionError
from cknseq.files.reading import Line
from cknseq.formats.layouts import CELLS, PLACEHOLDER, REGION, Choices, Schema
from cknseq.formats.table import Table, key_of, split_line

log = logging.getLogger(__name__)

Roles = dict[str, int]  # The column that has each meaning.

_TITLED = "a table with titles"
_NO_TITLE = re.compile(r"v?\d*|peak")  # As R and pandas make them up. "peak" may mean anything.


class Reading(NamedTuple):
    """A layout, with the word that it has for each column."""

    layout: str
    first_position: int
    words: dict[int, str]


def named_columns(table: Table, titles: Mapping[str, str], choices: Choices) -> Roles:
    """By the first of each role's titles that the table has, and by option."""
    keys = set(table.keys)
    found = {
        role: table.keys.index(title.split("&")[0])
        for role, known in titles.items()
        for title in known.split()[::-1]
        if set(title.split("&")) <= keys
    }
    return _with_chosen(found, table, choices)


def check_choices(table: Table, titles: Mapping[str, str], choices: Choices) -> None:
    for role, name in (choices.columns or {}).items():
        check_choice("the role in --column", role, titles)
        if name != "none" and role not in _with_chosen({}, table, choices):
            present = ", ".join(map(table.name, range(min(table.width, 20))))
            raise OptionError(f"{table.source} has no column {name!r}, only {present or 'names'}")


def first_lines(lines: Iterator[Line]) -> list[Line]:
    """Enough of them to tell a file's layout."""
    head, count, size = [], 0, 0
    for line in lines:
        head.append(line)
        count, size = count + (line[1][0] != "#"), size + len(line[1])
        if count == 200 or (size > 10**7 and len(head) > 1):
            break
    return head


def find_table(
    head: Sequence[Line],
    blank: Table,
    is_header: Callable[[Table], bool],
    fits: Callable[[Table], bool],
) -> Table | None:
    """The first way to split a file's first lines that `fits`: delimiter, titles and first row."""
    for delimiter in "\t,;| ":
        above = [plain := replace(blank, delimiter=delimiter)]
        for number, text in head:
            titles = split_line(re.sub(r"^\s*#+ *", "", text), delimiter)
            titled = replace(plain, titles=titles, first_line=number + 1)
            is_from_pandas = [key for key in titled.keys if key][:3] == list("012")
            if not (is_from_pandas or is_header(titled)):
                if not ((row := plain.of([(number, text)], True)).rows and fits(row)):
                    above += [titled] * len(row.rows)
                    continue
                titled = replace(above.pop(), first_line=number)
                if len(above) - 1 > len(titled.of(head, True).rows):  # Most lines do not fit.
                    break
            tables = [titled.of(head, True)]
            first = next((text for line, text in head if line in tables[0].lines[:1]), "")
            if len(split_line(first + "x", delimiter)) == len(titled.titles) + 1 > 1:
                tables.insert(0, replace(tables[0], titles=("", *titled.titles)))  # R's row names.
            if found := next(filter(fits, tables), None):
                if len(above) > 1:
                    log.info(f"{blank.source}: skipped {len(above) - 1} line(s) above the table")
                return found
            break
    return None


def find_layout_table(
    head: Sequence[Line], blank: Table, schema: Schema, choices: Choices
) -> Table | None:
    """The table of these first lines, if at least half of its rows fit the schema."""

    def is_header(table: Table) -> bool:
        return bool(_required(named_columns(table, schema.titles, choices.by_title), schema))

    def fits(table: Table) -> bool:
        readings = _readings(table, schema, choices._replace(layout=None))
        return any(_mostly_fits(table, one) for one in readings)

    return find_table(head, blank, is_header, fits)


def assign_roles(table: Table, schema: Schema, choices: Choices) -> tuple[Reading, Roles]:
    check_choices(table, schema.titles, choices)
    if choices.layout is not None:
        check_choice("layout", choices.layout, schema.layouts)
    reading = _first_fitting(table, schema, choices)
    named = named_columns(table, schema.titles, choices)
    roles = {word.split(":")[0]: column for column, word in reading.words.items()}
    required = _required(roles, schema)
    roles = {
        role: column
        for role, column in roles.items()
        if role in schema.titles or role.startswith("centre")
        if role in required or choices.layout or _NO_TITLE.fullmatch(table.keys[column])
    }
    if not _required(named, schema):  # A title such as "start" alone settles nothing.
        named = {role: column for role, column in named.items() if role not in required}
    elif table.titles and not choices.layout:
        reading = reading._replace(layout=_TITLED)
        for name, (words, first_position, own_titles) in schema.layouts.items():
            is_own = set(own_titles.split()) & set(table.keys)
            if is_own and words.split().index("chrom") == named.get("chrom"):
                reading = Reading(name, first_position, {})
    return reading, _with_chosen(roles | named, table, choices)


def summit_positions(
    table: Table, column: int, starts: np.ndarray, ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """From offsets or positions to positions, or −1; and whether each lies within its peak."""
    given = (summits := table.whole_numbers(column)) >= 0
    are_positions = ((starts <= summits) & (summits <= ends))[given].all()
    if not are_positions or (summits <= ends - starts)[given].all():
        summits = np.where(given, summits + starts, -1)
    return summits, np.where(
        given, summits <= ends, given.all() or table.matching(column, PLACEHOLDER)
    )


def _with_chosen(roles: Roles, table: Table, choices: Choices) -> Roles:
    """A chosen column that the table lacks, such as "none", takes its role away."""
    if not choices.columns:
        return roles
    columns = {key: column for column, key in list(enumerate(table.keys))[::-1] if key != "none"}
    columns |= {str(column + 1): column for column in range(len(table.keys))}
    columns |= {title: n for n, title in enumerate(table.titles) if not title.isdecimal()}
    chosen = {
        r: columns.get(str(c), columns.get(key_of(str(c)) or "?"))
        for r, c in choices.columns.items()
    }
    return {role: one for role, one in (roles | chosen).items() if one is not None}


def _required(roles: Roles, schema: Schema) -> list[str]:
    return next((one for one in map(str.split, schema.required) if set(one) <= set(roles)), [])


def _readings(table: Table, schema: Schema, choices: Choices) -> Iterator[Reading]:
    """Those that the number of columns allows, in order."""
    named, columns = named_columns(table, schema.titles, choices), list(range(table.width))
    required, orders = _required(named, schema), [columns, columns[1:]]
    if known := [named[role] for role in required]:
        # R keeps BED's column numbers, as V4 and so on, wherever it moves the columns.
        numbered = [table.keys.index(key) for n in range(4, 16) if (key := f"v{n}") in table.keys]
        orders = [known + (numbered or columns[max(known) + 1 :])]
    elif not table.keys[0] if table.titles else table.cells(0)[:3] in (list("012"), list("123")):
        orders.reverse()  # The first column is R's or pandas' row names.
    for order, (name, layout) in product(orders, schema.layouts.items()):
        words = layout.columns.removesuffix("...").replace("?", "").split()
        agrees = [word.split(":")[0] for word in words[: len(required)]] == required
        used = order if agrees and words[0] in ("chrom", "region") else columns
        spare = len(used) - len(words)
        has_room = spare >= -layout.columns.count("?") if "..." in layout.columns else not spare
        if has_room and (choices.layout == name if choices.layout else agrees):
            yield Reading(name, layout.first_position, dict(zip(used, words, strict=False)))
    if "pos" in required:  # Odd alleles get a status later.
        yield Reading(_TITLED, 1, {named["pos"]: "pos"})


def _fitting(table: Table, reading: Reading) -> Iterator[np.ndarray]:
    """For each of the layout's columns, the rows whose cell can be what the layout says."""
    bounds = (
        table.whole_numbers(n) for n, word in reading.words.items() if word in ("start", "end")
    )
    starts, ends = list(bounds) or [np.zeros(0, int)] * 2
    for column, word in reading.words.items():
        fits = np.ones(len(table.rows), bool)
        if (pattern := CELLS.get(word)) and (column or word != "chrom"):
            fits = table.matching(column, pattern)
        if word == "summit":
            fits = summit_positions(table, column, starts, ends)[1]
        elif word == "end" and (ends < starts).any():  # As in counts beside `chr:a-b`.
            fits &= (starts <= ends) | ~table.matching(next(iter(reading.words)), REGION)
        elif word == "thick":
            fits = (starts <= (thick := table.whole_numbers(column))) & (thick <= ends)
        elif word == "length":
            fits = table.whole_numbers(column) == ends - starts + 1
        elif word == "blocks":
            sizes = [one.strip(",").count(",") + 1 for one in table.cells(column + 1)]
            fits = (table.whole_numbers(column) == sizes) & table.matching(column + 1, r"[\d,]+")
        elif word == "id:no_end":
            fits = table.whole_numbers(column) < table.whole_numbers(column - 1)
        elif word == "ref:spanning":  # Its length shows whether intervals count from 0 or from 1.
            spans = ends - starts + reading.first_position == list(map(len, table.cells(column)))
            fits &= spans | table.matching(column, "-")
        yield fits


def _mostly_fits(table: Table, reading: Reading) -> bool:
    fits = np.ones(len(table.rows), bool)
    masks = (np.logical_and(fits, one, out=fits) for one in _fitting(table, reading))
    return all(2 * mask.sum() >= len(mask) for mask in masks)


def _first_fitting(table: Table, schema: Schema, choices: Choices) -> Reading:
    misfits: list[DataError] = []
    for reading in _readings(table, schema, choices):
        if choices.layout or _mostly_fits(table.sample, reading):
            if not len(faults := np.argwhere(~np.array(list(_fitting(table, reading))).T)):
                for misfit in misfits[: not table.titles]:
                    log.warning(f"{misfit}, so the file is read as {reading.layout}")
                return reading
            row, (column, word) = faults[0, 0], list(reading.words.items())[faults[0, 1]]
            cell, role = table.cells(column)[row][:40], word.split(":")[0]
            problem = f"{cell!r} in {table.name(column)} cannot be the {role}"
            problem += f" of {reading.layout}" * (reading.layout != _TITLED)
            misfits.append(table.error(row, problem if cell else "a column is missing"))
    wanted = f"{table.source} has {table.width} columns, which do not fit {choices.layout}"
    raise misfits[-1] if misfits else DataError(wanted)
