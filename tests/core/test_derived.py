import itertools
import math
import re
from operator import itemgetter
from pathlib import Path

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from cknseq.core import derived
from cknseq.core.derived import PROBE, Average, Derived, Linear, Max, Sum, Templates

pytestmark = pytest.mark.usefixtures("rng")

R = math.sqrt(3 / 4)
LETTERS = derived.tabulated("abcd", [[1, 0, R, 0], [0, 1, 0.5, 0], [R, 0.5, 1, 0], [0, 0, 0, 1]])
EQUAL = derived.pairwise(lambda x, y: x == y)
# Example 4.4.2. Without the letter d it is example 4.4.1.
TABLE = {
    "aa": [1, 0, R, 0], "ab": [1, 1, R, 0], "ac": [1, 0.5, 1, 0], "ad": [1, 0, R, 1],
    "ba": [1, 1, R, 0], "bb": [0, 1, 0.5, 0], "bc": [R, 1, 1, 0], "bd": [0, 1, 0.5, 1],
    "ca": [1, 0.5, 1, 0], "cb": [R, 1, 1, 0], "cc": [R, 0.5, 1, 0], "cd": [R, 0.5, 1, 1],
    "da": [1, 0, R, 1], "db": [0, 1, 0.5, 1], "dc": [R, 0.5, 1, 1], "dd": [0, 0, 0, 1],
}  # fmt: skip
PAIRS = list(TABLE)


def doubles(values):
    return torch.tensor(values, dtype=torch.float64)


def words(length, letters="abcd"):
    return ["".join(word) for word in itertools.product(letters, repeat=length)]


def cuts(length, width):
    return [itemgetter(slice(at, at + width)) for at in range(length - width + 1)]


def gram(kernel, objects):
    return kernel(objects, objects)


def rank(matrix):
    return int(torch.linalg.matrix_rank(matrix, rtol=1e-10))


def max_on_pairs(templates="abcd", normalised=False):
    return Derived(LETTERS, Max(cuts(2, 1)), Templates(templates), normalised)


def linear(basis, rows):
    return Linear(Templates(basis), lambda xs: doubles([rows[x] for x in xs]))


def random_templates(objects, count):
    return Templates(objects, torch.randn(count, len(objects)), torch.rand(count) + 0.1)


def naive(lower, transformations, pool, templates, normalised):
    def response(x):
        return [
            pool(
                [
                    sum(c * lower(h(x), t) for c, t in zip(row, templates.objects, strict=True))
                    for h in transformations
                ]
            )
            for row in templates.coefficients.tolist()
        ]

    def plain(x, y):
        terms = zip(templates.measure.tolist(), response(x), response(y), strict=True)
        return sum(map(math.prod, terms))

    return lambda x, y: plain(x, y) / (math.sqrt(plain(x, x) * plain(y, y)) if normalised else 1)


@pytest.mark.parametrize("normalised", [False, True])
def test_a_hierarchy_follows_its_definition(normalised):
    def base(x, y):
        return math.exp(-abs(ord(x) - ord(y)))

    low, high = random_templates("ad", 2), Templates(["ab", "dc"], measure=[0.2, 0.8])
    pairs = Derived(derived.pairwise(base), Max(cuts(2, 1)), low, normalised)
    triples = Derived(pairs, Average(cuts(3, 2), [2, -0.5]), high, normalised)
    slow_pairs = naive(base, cuts(2, 1), max, low, normalised)
    slow = naive(slow_pairs, cuts(3, 2), lambda v: 2 * v[0] - v[1] / 2, high, normalised)
    xs, ys = ["abc", "dda", "cab"], ["bbd", "abc"]
    assert_close(triples(xs, ys), derived.pairwise(slow)(xs, ys))
    assert_close(Sum([triples, EQUAL])(xs, ys), triples(xs, ys) + EQUAL(xs, ys))


def test_a_zero_response_stays_zero_when_normalised():
    assert_close(gram(max_on_pairs("ab", True), ["dd", "ab"]), doubles([[0, 0], [0, 1]]))


@pytest.mark.parametrize(
    ("letters", "parts", "lower_rank"), [("abc", [[0, 1], [2]], 2), ("abcd", [[0, 1], [2, 3]], 3)]
)
def test_the_tables_of_examples_4_4_1_and_4_4_2(letters, parts, lower_rank):
    pairs, kernel = words(2, letters), max_on_pairs(letters)
    table = doubles([TABLE[pair][: len(letters)] for pair in pairs])
    assert_close(kernel.responses(pairs), table)
    assert (rank(gram(LETTERS, letters)), rank(table)) == (lower_rank, lower_rank + 1)
    pieces = derived.split(kernel, parts)
    for piece, part in zip(pieces.kernels, parts, strict=True):
        assert isinstance(piece.response, Linear)
        assert_close(piece.responses(pairs), table[:, part])
    assert_close(gram(pieces, pairs), table @ table.T / len(letters))


def test_the_new_templates_of_example_4_4_1():
    response = linear("ab", {"aa": [1, 0], "ab": [0, 5]})
    changed = derived.with_response(max_on_pairs("ab"), response, ["aa", "ab"], "ab")
    assert_close(changed.templates.coefficients, doubles([[1, 0.2], [0, 0.2]]))


def test_the_weighted_average_of_example_4_4_2():
    first = derived.split(max_on_pairs(), [[0, 1], [2, 3]]).kernels[0]
    average = derived.as_average(first, PAIRS, "abd")
    table = doubles(list(TABLE.values()))[:, :2]
    assert_close(derived.weight_matrix(average.response, PAIRS, "abd")[:, :2], table)
    assert_close(average.responses(PAIRS), table)


@pytest.mark.parametrize("normalised", [False, True])
def test_a_max_becomes_a_sum_of_averages(normalised):
    kernel = Derived(LETTERS, Max(cuts(2, 1)), random_templates("abcd", 7), normalised)
    pieces = derived.split(kernel).kernels
    assert [len(piece.templates) for piece in pieces] == [3, 3, 1]
    averages = [derived.as_average(piece, PAIRS, "abcd") for piece in pieces]
    assert all(isinstance(average.response, Average) for average in averages)
    assert_close(gram(Sum(averages), PAIRS), gram(kernel, PAIRS))


def test_splitting_drops_a_zero_template():
    kernel = Derived(LETTERS, Max(cuts(2, 1)), Templates("ab", [[0, 0], [1, 2]]))
    assert_close(gram(derived.split(kernel), PAIRS), gram(kernel, PAIRS))


def test_an_average_can_always_be_rebuilt():
    kernel = Derived(EQUAL, Average(cuts(2, 1), [3, -1]), Templates("abcd"))
    assert_close(gram(derived.as_average(kernel, PAIRS, "abcd"), PAIRS), gram(kernel, PAIRS))


def test_4_1_9_fails_for_a_constant_template():
    lower = derived.tabulated("ab", [[1, 1], [1, 2]])
    kernel = Derived(lower, linear("a", {"x": [1], "y": [2]}), Templates("a"))
    assert len(kernel.templates) < rank(gram(lower, "ab"))
    every_map = [dict(zip("xy", word, strict=True)).get for word in words(2, "ab")]
    averaged = Derived(lower, Average(every_map, torch.randn(4)), kernel.templates)
    assert derived.indistinguishable(averaged, "xy", normalise=False) == [["x", "y"]]
    assert derived.indistinguishable(kernel, "xy", normalise=False) == [["x"], ["y"]]
    with pytest.raises(ValueError, match="combine to a constant"):
        derived.as_average(kernel, "xy", "ab")


def test_a_chosen_average_gives_the_kernel_though_not_by_unique_templates():
    objects, kernel = ["aa", "ab"], max_on_pairs("ab")
    changed = derived.with_response(kernel, Average(cuts(2, 1)), objects, "ab")
    negated = Templates("ab", -changed.templates.coefficients)
    for other in (changed, Derived(LETTERS, changed.response, negated)):
        assert_close(gram(other, objects), gram(kernel, objects))


def test_averages_merge_into_one():
    kernel = LETTERS
    for length in (2, 3, 4):
        average = Average(cuts(length, length - 1), torch.randn(2))
        kernel = Derived(kernel, average, random_templates(words(length - 1)[:7], 3), length == 4)
    merged, objects = derived.merge_averages(kernel), words(4)[::9]
    assert merged.lower is LETTERS
    assert len(merged.response.transformations) == 8
    assert_close(gram(merged, objects), gram(kernel, objects))


@pytest.mark.parametrize("lower", [LETTERS, EQUAL])
def test_any_hierarchy_collapses_to_one_stage(lower):
    by_letter = Derived(EQUAL, Average(cuts(2, 1)), Templates("ad"))
    deep = Derived(Sum([max_on_pairs(), by_letter]), Max(cuts(3, 2)), Templates(PAIRS[::3]), True)
    objects, templates = words(3), Templates("ac", measure=[0.1, 0.9])
    shallow = derived.collapse(deep, objects, lower, templates)
    assert_close(shallow(objects[::-1], objects), deep(objects[::-1], objects))
    assert len(shallow.kernels) == math.ceil(rank(gram(deep, objects)) / 2)
    assert all(piece.lower is lower and piece.templates is templates for piece in shallow.kernels)


@pytest.mark.parametrize(("letters", "pieces"), [("ab", 1), ("abc", 2)])
def test_4_5_1_needs_several_responses_above_dependent_templates(letters, pieces):
    pairs = words(2, "abc")
    deep = Derived(max_on_pairs(letters), Average([str]), Templates(pairs))
    # One linear response to the two templates has rank 2 at most.
    assert (rank(gram(LETTERS, letters)), rank(gram(deep, pairs))) == (2, len(letters))
    shallow = derived.collapse(deep, pairs, LETTERS, Templates("ab"))
    assert len(shallow.kernels) == pieces
    assert_close(gram(shallow, pairs), gram(deep, pairs))


def test_a_max_forgets_order():
    expected = [sorted({pair, pair[::-1]}) for pair in PAIRS if pair[0] <= pair[1]]
    assert derived.indistinguishable(max_on_pairs(), PAIRS) == expected


@pytest.mark.parametrize("normalise", [False, True])
def test_spanning_templates_distinguish_the_most(normalise):
    average, triples = Average(cuts(3, 1)), words(3)

    def groups(templates):
        kernel = Derived(LETTERS, average, Templates(templates))
        return derived.indistinguishable(kernel, triples, normalise)

    best = derived.inseparable(average, LETTERS, triples, "abcd", normalise)
    assert best == groups("abd") == groups("bcd") == groups("abcd")
    assert len(groups("a")) < len(best) == 20


def test_5_3_2_holds_for_the_null_space_only():
    # The letters a and b are one to this kernel, and c is twice either.
    vectors = doubles([[1, 0], [1, 0], [2, 0], [0, 1]])
    matrix, average = vectors @ vectors.T, Average([str])
    lower = derived.tabulated("abcd", matrix)
    a, b, _, d = derived.weight_matrix(average, "abcd", "abcd")
    for difference in (a - b, a - d):
        assert rank(torch.column_stack([matrix, difference])) > rank(matrix)
    assert not (matrix @ (a - b)).any()
    assert derived.inseparable(average, lower, "abcd", "abcd", False) == [["a", "b"], ["c"], ["d"]]
    assert derived.inseparable(average, lower, "abcd", "abcd") == [["a", "b", "c"], ["d"]]


def test_5_2_2_a_singular_pair_may_be_distinguished():
    kernel = Derived(derived.pairwise(lambda x, y: x * y), Average([float]), Templates([1]), True)
    assert rank(gram(kernel, [1, -1])) == 1
    assert derived.indistinguishable(kernel, [1, -1, 0, 3, 0]) == [[1, 3], [-1], [0, 0]]


def example_3_8_1():
    hidden = [nn.Conv2d(1, 8, 3), nn.Sigmoid(), nn.MaxPool2d(5, 1), nn.Sigmoid()]
    return [*hidden, nn.Conv2d(8, 1, 7), nn.Sigmoid()], (1, 1, 13, 13)


def with_a_head():
    hidden = [nn.Conv1d(2, 3, 2, dilation=2), nn.ReLU(inplace=True), nn.MaxPool1d(2), nn.Flatten()]
    return [*hidden, nn.Linear(9, 2), nn.Tanh(), nn.Linear(2, 2)], (3, 2, 9)


def with_many_positions():
    first = nn.Conv2d(2, 4, (2, 1), stride=(1, 2), groups=2, bias=False, padding="valid")
    tanh = nn.Tanh()
    return [first, tanh, nn.AvgPool2d(2, 1), tanh], (2, 2, 4, 7)


def with_a_dead_plane():
    first = nn.Conv1d(1, 2, 1)
    first.weight.data[0], first.bias.data[0] = 0, -1
    return [first, nn.ReLU(), nn.Conv1d(2, 1, 2)], (3, 1, 3)


@pytest.mark.parametrize(
    "build", [example_3_8_1, with_a_head, with_many_positions, with_a_dead_plane]
)
def test_a_converted_network_has_the_same_outputs(build):
    modules, shape = build()
    network, inputs = nn.Sequential(*modules), torch.randn(shape, dtype=torch.float64)
    kernels = derived.from_cnn(network, shape[1:])
    outputs = torch.cat([kernel(inputs.numpy(), [PROBE]) for kernel in kernels], 1)
    assert next(network.parameters()).dtype == torch.float32
    assert_close(outputs, network.double()(inputs).flatten(1), rtol=1e-10, atol=1e-12)


def test_a_converted_network_collapses():
    modules, shape = with_a_head()
    network, inputs = nn.Sequential(*modules).double(), torch.randn(shape, dtype=torch.float64)
    kernel, objects = derived.from_cnn(network, shape[1:])[1], [*inputs, PROBE]
    shallow = derived.collapse(kernel, objects, LETTERS, Templates("a"))
    assert_close(shallow(objects[:-1], [PROBE])[:, 0], network(inputs)[:, 1])


def convert(*modules):
    return derived.from_cnn(nn.Sequential(*modules), (1, 5))


def merge_above(middle):
    return derived.merge_averages(Derived(middle, Average([str]), Templates(PAIRS)))


REFUSALS = {
    "a row and a column": lambda: derived.tabulated("ab", [[1]]),
    "negative eigenvalue": lambda: derived.tabulated("ab", [[1, 2], [2, 1]]),
    "'e' is not among": lambda: LETTERS("e", "a"),
    "at least one template": lambda: Templates([]),
    "at least one transformation": lambda: Max([]),
    "one weight for each": lambda: Average([str], [1, 2]),
    "cannot be negative": lambda: Templates("a", measure=[-1]),
    "must have the shape": lambda: Templates("ab", [1, 2]),
    "from 0 to 3 once": lambda: derived.split(max_on_pairs(), [[0, 1], [2]]),
    "linearly independent": lambda: derived.split(max_on_pairs(), [[0, 1, 2], [3]]),
    "split it": lambda: derived.as_average(max_on_pairs(), PAIRS, "abcd"),
    "dependency": lambda: derived.with_response(max_on_pairs(), Average(cuts(2, 1)), PAIRS, "abd"),
    "Average or a Linear": lambda: derived.with_response(max_on_pairs(), Max([str]), PAIRS, "a"),
    "needs an average": lambda: merge_above(max_on_pairs()),
    "unnormalised": lambda: merge_above(Derived(EQUAL, Average([str]), Templates(PAIRS), True)),
    "above 0": lambda: derived.collapse(EQUAL, "ab", EQUAL, Templates("a", measure=[0])),
    "no padding": lambda: convert(nn.Conv1d(1, 1, 3, padding="same")),
    "ceil_mode": lambda: convert(nn.MaxPool1d(2, ceil_mode=True)),
    "convert Softmax": lambda: convert(nn.Softmax(1)),
    "convert Linear": lambda: convert(nn.Linear(5, 1)),
    "too small": lambda: convert(nn.Conv1d(1, 1, 6)),
    "does not fit": lambda: convert(nn.Conv1d(2, 1, 2)),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_bad_input_is_refused(message):
    with pytest.raises(ValueError, match=message):
        REFUSALS[message]()


def test_the_example_in_the_docs_holds():
    page = (Path(__file__).parents[2] / "docs/derived-kernels.md").read_text("utf-8")
    (code,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    exec(code, {})
