"""Which records are positives, and which columns must not be passed over in silence."""

import logging
import re

import numpy as np

from cknseq.errors import OptionError
from cknseq.formats.columns import Roles, named_columns
from cknseq.formats.layouts import CHANGE_TITLES, CLUSTER_TITLES, Choices
from cknseq.formats.table import Table
from cknseq.sequences import Mask
from cknseq.sequences.regions import some_names

log = logging.getLogger(__name__)

_POSITIVE = re.compile(r"\+?1([.,]0*)?(e\+0+)?|true|t|yes|pos|positive|bound", re.IGNORECASE)
_NEGATIVE = re.compile(r"([-−]1|0)([.,]0*)?(e\+0+)?|false|f|no|neg|negative|unbound", re.IGNORECASE)
_VAGUE_TITLES = "class", "target", "y"  # These also name a factor, a category or a measurement.
_VALUE_TITLES = re.compile(r"y|target|label|values?|.*(activity|expression|intensity).*")
_P_TITLES = "p", "pval", "pvals", "pvalue", *CHANGE_TITLES["fdr"].split()
_CLASS = re.compile(r"(?!chr)[A-Za-z_]{2,}")
_REGRESSION = "`train` and `discover` learn numbers with --values COLUMN"


def parse_label(word: str) -> bool | None:
    return True if _POSITIVE.fullmatch(word) else False if _NEGATIVE.fullmatch(word) else None


def holds_labels(table: Table, column: int) -> bool:
    return set(map(parse_label, set(table.cells(column)) - {""})) == {True, False}


def read_labels(table: Table, roles: Roles, choices: Choices, summary: str) -> Mask | None:
    """Which rows are positives, if the table says. Logs `summary`, and the unused columns."""
    are_peaks, labels = "start" in roles or "region" in roles, None
    selecting = named_columns(table, _selecting_titles(choices))
    if choices.top and choices.top < len(table.lines) and not (choices.split or "signal" in roles):
        rows = table
        if "cluster" in selecting:
            rows = table.select(np.array(table.cells(selecting["cluster"])) == str(choices.cluster))
        _warn_of_order(rows.sample, roles, are_peaks)
    if choices.values or choices.has_samples:
        log.info(f"{table.source}: {len(table.rows):,} {summary}")
        return None
    if "label" in roles and choices.reads_labels:
        labels = _labels(table, roles["label"], choices, are_peaks)
    used = {column for role, column in roles.items() if role != "label" or labels is not None}
    used.update(selecting.values())
    unused = [column for column in table.leading if column not in used]
    if labels is not None:
        counts = f"{labels.sum():,} positive, {(~labels).sum():,} negative"
        summary += f"; labels from {table.name(roles['label'])} ({counts})"
    elif choices.positive is not None:
        raise OptionError(f"--positive needs labels in {table.source}; add --column label=TITLE")
    elif choices.reads_labels:
        summary, named = summary + "; no labels", [roles["name"]] if "name" in roles else []
        if not choices.are_negatives:
            _warn_of_unused(table, unused + named, are_peaks)
    if table.lines and unused:
        summary += f"; not used: {table.names(unused, 8)}"
    if labels is not None or (table.lines and table.width > 1) or "region" in roles:
        log.info(f"{table.source}: {len(table.rows):,} {summary}")
    return labels


def _selecting_titles(choices: Choices) -> dict[str, str]:
    """The titles of the columns by which `--contrast` and `--cluster` take rows."""
    titles = CHANGE_TITLES if choices.split else {}
    return titles if choices.cluster is None else titles | CLUSTER_TITLES


def _labels(table: Table, column: int, choices: Choices, are_peaks: bool) -> Mask | None:
    cells, wanted = table.cells(column), choices.positive
    labels = {word: parse_label(word) for word in dict.fromkeys(cells)}
    held = f"{table.name(column)} holds {some_names(labels)}"
    if wanted is not None:
        labels = {word: word.lower() == str(wanted).lower() if word else None for word in labels}
        if not any(labels.values()):
            raise OptionError(f"{table.source} has no label {wanted!r}: {held}")
    if None not in labels.values():
        return np.array([labels[cell] for cell in cells], bool)
    is_vague = are_peaks or (table.keys[column] in _VAGUE_TITLES and len(labels) != 2)
    is_vague |= not table.lines and set(labels.values()) == {None}  # FASTA headers are free text.
    if is_vague and not {True, False} <= set(labels.values()) and "label" not in choices.roles:
        return None
    row = [labels[cell] for cell in cells].index(None)
    are_values = len(labels) > 3 and not np.isnan(table.numbers(column)).all()
    raise table.error(
        row,
        f"{cells[row]!r} is no label: {held}. Use 1 and 0 in every record, name the positives' "
        "word with --positive, or pass the column over with --column label=none"
        f"{f'; {_REGRESSION}' * are_values}",
    )


def _warn_of_order(table: Table, roles: Roles, are_peaks: bool) -> None:
    """Warn if `--top` takes the first rows of a file that is not sorted by any number."""
    used = {column for role, column in roles.items() if role != "name"}
    unsorted = []
    for column in sorted(set(table.leading) - used):
        numbers = table.numbers(column)
        numbers = numbers[~np.isnan(numbers)]
        numbers_rows = column == 0 and (np.diff(table.whole_numbers(0)) > 0).all()
        if len(set(numbers.tolist())) < 2 or 2 * len(numbers) < len(table.rows) or numbers_rows:
            continue
        are_p_values = 0 <= numbers.min() <= numbers.max() <= 1 and table.keys[column] in _P_TITLES
        if (numbers == np.sort(numbers)[:: 1 if are_p_values else -1]).all():
            return
        unsorted.append(column)
    if unsorted:
        remedy = f"add --column signal={unsorted[0] + 1}" if are_peaks else "sort the file"
        log.warning(
            f"{table.source}: --top takes the first rows, in the file's order; to take those with "
            f"the highest numbers in {table.name(unsorted[0])}, {remedy}"
        )


def _warn_of_unused(table: Table, columns: list[int], are_peaks: bool) -> None:
    """Warn of columns like labels or values. Beside peaks, numbers are usually statistics."""
    classes, values = [], []
    table, keys = table.sample, table.keys  # The sample may lack the widest row.
    for column in columns:
        words, key = set(table.cells(column)) - {""}, keys[column]
        numbers = {number for number in table.numbers(column).tolist() if np.isfinite(number)}
        has_decimals = any(number % 1 for number in numbers) and (not are_peaks or table.width == 4)
        are_two_words = len(words) == 2 < len(table.rows) and all(map(_CLASS.fullmatch, words))
        if holds_labels(table, column) or are_two_words:
            classes.append(column)
        elif len(numbers) > 1 and (has_decimals or _VALUE_TITLES.fullmatch(key)):
            values.append(column)
        elif len(words) > 1 and key in (*_VAGUE_TITLES, "label"):
            classes.append(column)
    if classes:
        log.warning(
            f"{table.source}: every record is a positive, though {table.name(classes[0])} holds "
            f"{some_names(table.cells(classes[0]))}; if these are labels, add --column label=… "
            "and perhaps --positive"
        )
    if values:
        log.warning(
            f"{table.source}: every record is a positive, and the numbers in "
            f"{table.names(values)} are not used; {_REGRESSION}"
            f"{', and --column signal=… ranks peaks by them' * are_peaks}"
        )
