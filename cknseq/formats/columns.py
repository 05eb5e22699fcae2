"""The one rule: a column has its meaning from an option, else its title, else a layout."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from cknseq.checks import check_choice
from cknseq.errors import DataError, OptionError
from cknseq.formats.layouts import CELLS, PLACEHOLDER, REGION, RIVALS, Choices, Schema, role_of
from cknseq.formats.table import Row, Table, find_table, key_of

log = logging.getLogger(__name__)

Roles = dict[str, int]  # The column that has each meaning.

BY_TITLE = "title:"  # Before a title that would pass for a column's number.
_TITLED = "a table with titles"
# As R, pandas and spreadsheets make them up. "peak" may mean anything.
_NO_TITLE = re.compile(r"((v|x|col|column|unnamed)?\d+)?|peak")


class Reading(NamedTuple):
    """A layout, with the word that it has for each column."""

    layout: str
    first_position: int
    words: dict[int, str]


def assign_roles(table: Table, schema: Schema, choices: Choices) -> tuple[Reading, Roles]:
    """The layout of a table of peaks or variants, and the column of each role."""
    named = checked_columns(table, schema.titles, choices)
    if choices.layout is not None:
        check_choice("layout", choices.layout, schema.layouts)
    reading = _first_fitting(table, schema, choices)
    placed = {role_of(word): column for column, word in reading.words.items()}
    required = _required(placed, schema)
    by_layout = {
        role: column
        for role, column in placed.items()
        if role in schema.titles or role.startswith("centre")
        if role in required or choices.layout or _NO_TITLE.fullmatch(table.keys[column])
    }
    if not _required(named, schema):  # A title such as "start" alone settles nothing.
        named = {role: column for role, column in named.items() if role not in required}
    elif table.titles and not choices.layout:
        reading = _by_own_titles(table, schema, named) or reading._replace(layout=_TITLED)
    chosen = _with_chosen({}, table, choices)
    taken = {column for role, column in chosen.items() if role != "name"}
    by_layout = {
        role: column
        for role, column in by_layout.items()
        if column not in taken or role in (*required, "name")
    }
    roles, lacking = _with_one_set(_with_chosen(by_layout | named, table, choices), schema, choices)
    if lacking:
        raise OptionError(f"{table.source} also needs --column {lacking[0]}=COLUMN")
    for role in choices.roles:
        for rival in set(RIVALS.get(role, ())) - set(chosen):
            roles.pop(rival, None)
    if "pos" in chosen:
        reading = reading._replace(first_position=1)
    is_summit_free = "summit" in placed and placed["summit"] not in taken
    if is_summit_free and "summit" not in {*roles, *(choices.roles)}:
        log.warning(
            f"{table.source}: {table.name(placed['summit'])} could be the summits, but its title "
            f"does not say so; if it is, add --column summit={placed['summit'] + 1}"
        )
    return reading, roles


def named_columns(table: Table, titles: Mapping[str, str], choices: Choices = Choices()) -> Roles:
    """The column of each role: by option, or else by the first of its titles that is there."""
    roles = {}
    for role, known in titles.items():
        groups = (title.split("&") for title in known.split())
        if group := next(filter(set(table.keys).issuperset, groups), None):
            roles[role] = table.keys.index(group[0])
    return _with_chosen(roles, table, choices)


def checked_columns(table: Table, titles: Mapping[str, str], choices: Choices) -> Roles:
    """`named_columns`, with an error for a chosen role or column that does not exist."""
    for role, name in choices.roles.items():
        check_choice("the role in --column", role, titles)
        if name != "none":
            column_named(table, name)
    return named_columns(table, titles, choices)


def column_named(table: Table, name: str | int) -> int:
    if (column := _find_column(table, str(name))) is None:
        present = ", ".join(map(table.name, range(min(table.width, 20))))
        raise OptionError(f"{table.source} has no column {name!r}, only {present or 'names'}")
    if str(name) in table.titles and table.titles.index(str(name)) != column:
        counts_from_0 = [key for key in table.keys if key][:2] == ["0", "1"]  # pandas's titles.
        if not counts_from_0:
            raise OptionError(
                f"{table.source}: {name} is both a title and the number of another column; write "
                f"{BY_TITLE}{name} for the one, or {BY_TITLE}{table.keys[column]} for the other"
            )
    return column


def find_layout_table(
    head: Sequence[Row], blank: Table, schema: Schema, choices: Choices
) -> Table | None:
    """The table of these first lines, if at least half of its rows fit the schema."""

    def is_header(table: Table) -> bool:
        return bool(_required(named_columns(table, schema.titles, choices.by_title), schema))

    def fits(table: Table) -> bool:
        """A row with an extra cell must not hide a layout, since it is to be named later."""
        guessing = choices._replace(layout=None)
        return any(
            _mostly_fits(rows, reading)
            for rows in dict.fromkeys([table, table.regular])
            for reading in _readings(rows, schema, guessing)
        )

    return find_table(head, blank, is_header, fits)


def summit_positions(
    table: Table, column: int, starts: np.ndarray, ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The summits, given as offsets or positions, as positions or −1; and which are in peaks."""
    given = (summits := table.whole_numbers(column)) >= 0
    are_positions = ((starts <= summits) & (summits <= ends))[given].all()
    if not are_positions or (summits <= ends - starts)[given].all():
        summits = np.where(given, summits + starts, -1)
    may_lack = given.all() or table.matching(column, PLACEHOLDER)
    return summits, np.where(given, summits <= ends, may_lack)


def _with_chosen(roles: Roles, table: Table, choices: Choices) -> Roles:
    """The roles after the options. A column that the table lacks, like "none", removes a role."""
    chosen = {role: _find_column(table, str(name)) for role, name in choices.roles.items()}
    return {role: column for role, column in (roles | chosen).items() if column is not None}


def _find_column(table: Table, name: str) -> int | None:
    """A column by its number from 1, its very title, or its title's key."""
    if name.isdecimal() and 1 <= int(name) <= len(table.keys):
        return int(name) - 1
    if (name := name.removeprefix(BY_TITLE)) in table.titles:
        return table.titles.index(name)
    key = key_of(name)
    return table.keys.index(key) if key in table.keys and key not in ("", "none") else None


def _required(roles: Roles, schema: Schema) -> list[str]:
    """The first set of roles that is enough and all there, or none."""
    return next(filter(set(roles).issuperset, map(str.split, schema.required)), [])


def _with_one_set(roles: Roles, schema: Schema, choices: Choices) -> tuple[Roles, list[str]]:
    """The roles without those of other required sets, and what their own set still lacks.

    The set is the one that the options speak of, so `--column a1=3` displaces a guessed REF.
    """
    chosen = set(choices.roles) & set(roles)
    laid_out = set(map(role_of, schema.layouts[choices.layout].words if choices.layout else ()))

    def preference(required: list[str]) -> tuple[int, bool, bool]:
        return len(chosen & set(required)), set(required) <= set(roles), set(required) <= laid_out

    best = max(map(str.split, schema.required), key=preference)
    spare = set(" ".join(schema.required).split()) - set(best)
    kept = {role: column for role, column in roles.items() if role not in spare}
    return kept, [role for role in best if role not in roles]


def _by_own_titles(table: Table, schema: Schema, named: Roles) -> Reading | None:
    """The reading of a tool that is known by its titles, which tells how it counts."""
    for name, layout in schema.layouts.items():
        is_own = set(layout.own_titles.split()) & set(table.keys)
        if is_own and layout.words.index("chrom") == named.get("chrom"):
            return Reading(name, layout.first_position, {})
    return None


def _first_fitting(table: Table, schema: Schema, choices: Choices) -> Reading:
    """The first reading that every row fits. If only most do, the first fault is reported."""
    faults: list[DataError] = []
    for reading in _readings(table, schema, choices):
        if not (choices.layout or _mostly_fits(table.sample, reading)):
            continue
        if fault := _first_fault(table, reading):
            faults.append(fault)
            continue
        # Half of any two counts beside `chr:a-b` pass for a start and an end.
        if faults and not table.titles and "region" not in reading.words.values():
            log.warning(f"{faults[0]}, so the file is read as {reading.layout}")
        return reading
    if faults:
        raise faults[-1]
    wanted = choices.layout or "any layout"
    raise DataError(f"{table.source} has {table.width} columns, which do not fit {wanted}")


def _readings(table: Table, schema: Schema, choices: Choices) -> Iterator[Reading]:
    """The readings that the titles and the number of columns allow, in order."""
    named = named_columns(table, schema.titles, choices)
    preferred = _with_one_set(named, schema, choices)[0]
    required = _required(preferred, schema) or _required(named, schema)
    orders = _column_orders(table, [named[role] for role in required])
    for order, (name, layout) in product(orders, schema.layouts.items()):
        words = layout.words
        agrees = [role_of(word) for word in words[: len(required)]] == required
        columns = order if agrees and words[0] in ("chrom", "region") else range(table.width)
        if choices.layout:
            is_wanted = choices.layout == name and len(columns) >= layout.min_width
        else:
            is_wanted = agrees and layout.allows(len(columns))
        if is_wanted:
            if choices.layout:
                words = [word.removesuffix(":fractional") for word in words]
            yield Reading(name, layout.first_position, dict(zip(columns, words, strict=False)))
    if "pos" in required:  # Odd alleles get a status later.
        yield Reading(_TITLED, 1, {named["pos"]: "pos"})


def _column_orders(table: Table, known: list[int]) -> list[list[int]]:
    """Where a layout's columns may lie: after those `known` by name, or else after row names."""
    columns = list(range(table.width))
    if known:
        # R keeps BED's column numbers, as V4 and so on, wherever it moves the columns.
        numbered = [table.keys.index(key) for n in range(4, 16) if (key := f"v{n}") in table.keys]
        return [known + (numbered or columns[max(known) + 1 :])]
    firsts = table.sample.cells(0)
    counts_rows = all(map(str.isdecimal, firsts)) and len(set(firsts)) == len(firsts) > 2
    has_row_names = not table.keys[0] if table.titles else counts_rows
    return [columns[1:], columns] if has_row_names else [columns, columns[1:]]


def _mostly_fits(table: Table, reading: Reading) -> bool:
    fitting = np.ones(len(table.rows), bool)
    for fits in _fitting(table, reading):
        fitting &= fits
        if 2 * fitting.sum() < len(fitting):
            return False
    return True


def _first_fault(table: Table, reading: Reading) -> DataError | None:
    faults = np.argwhere(~np.column_stack(list(_fitting(table, reading))))
    if not len(faults):
        return None
    row, index = faults[0]
    column, word = list(reading.words.items())[index]
    cell = table.cells(column)[row][:40]
    problem = f"{cell!r} in {table.name(column)} cannot be the {role_of(word)}"
    problem += f" of {reading.layout}" * (reading.layout != _TITLED)
    return table.error(row, problem if cell else "a column is missing")


def _fitting(table: Table, reading: Reading) -> Iterator[np.ndarray]:
    """For each of the layout's columns, the rows whose cell can be what the layout says."""
    words = reading.words
    bounds = [table.whole_numbers(at) for at, word in words.items() if word in ("start", "end")]
    starts, ends = bounds or [np.zeros(0, int)] * 2
    for column, word in words.items():
        pattern = None if (column, word) == (0, "chrom") else CELLS.get(word)
        fits = table.matching(column, pattern) if pattern else np.ones(len(table.rows), bool)
        match word:  # What no pattern can tell, since it depends on other cells.
            case "end" if not (are_bounds := (starts >= 0) & (starts <= ends)).all():
                # Beside `chr:a-b` they are counts or statistics. Elsewhere they get an error later.
                fits &= are_bounds | ~table.matching(0, REGION)
            case "summit":
                fits = summit_positions(table, column, starts, ends)[1]
            case "signal:fractional":  # Whole numbers alone may be names.
                fits &= (np.abs(np.modf(table.numbers(column))[0]) > 0).any()
            case "thick":
                fits = (starts <= (thick := table.whole_numbers(column))) & (thick <= ends)
            case "length":
                fits = table.whole_numbers(column) == ends - starts + 1
            case "blocks":
                sizes = [cell.strip(",").count(",") + 1 for cell in table.cells(column + 1)]
                fits = table.matching(column + 1, r"[\d,]+")
                fits &= table.whole_numbers(column) == sizes
            case "id:no_end":  # ClinVar's are numbers, but too far off for the end of their REF.
                span = table.whole_numbers(column) - table.whole_numbers(column - 1)
                is_far = span > list(map(len, table.cells(column + 1)))
                fits = (span < 0) | (is_far & table.matching(column + 1, CELLS["ref"]))
            case "ref:spanning":  # Its length shows whether intervals count from 0 or from 1.
                spans = ends - starts + reading.first_position == [*map(len, table.cells(column))]
                fits &= spans | table.matching(column, "-")
        yield fits
