"""Tables of markers, which hold the tests of several clusters."""

import pandas as pd
import pytest
from helpers import matrix_of
from simulation import WORD

import cknseq
from cknseq.errors import DataError, OptionError
from cknseq.formats.layouts import Choices, Split
from cknseq.formats.sequence_file import Reader

# The cluster, the feature's number, its change and its adjusted p-value.
ROWS = [(0, 1, 2.0, 0.01), (0, 2, -1.0, 0.01), (1, 3, -2.0, 0.02), (1, 2, 1.5, 0.001)]
TABLES = {
    "Seurat": (
        '"","p_val","avg_log2FC","p_val_adj","cluster","gene"',
        "{f}{copy},0,{x},{q},{c},{f}",
    ),
    "scanpy": (",group,names,scores,logfoldchanges,pvals,pvals_adj", "{row},{c},{f},3,{x},0,{q}"),
    "SnapATAC2": (
        "leiden,feature name,log2(fold_change),p-value,adjusted p-value",
        "{c},{f},{x},0,{q}",
    ),
}
FEATURES = {"genes": "G{0}", "peaks": "chr1:{0}5000-{0}5001", "sequences": "ACGTTGCAACGT{1}"}
UP_DOWN = Split("up:down")


@pytest.fixture
def read(world, tmp_path):
    """Gives each record's feature, by its number, and the labels."""
    genes = (f'chr1\tx\tgene\t{n}5001\t{n}6000\t.\t+\t.\tgene_id "G{n}";\n' for n in (1, 2, 3))
    (tmp_path / "genes.gtf").write_text("".join(genes))

    def read_table(tool, kind="peaks", retitled=("", ""), **choices):
        header, form = TABLES[tool]
        lines = [header.replace(*retitled)]
        for row, (c, n, x, q) in enumerate(ROWS):
            feature = FEATURES[kind].format(n, "A" * n)
            lines.append(form.format(row=row, c=c, f=feature, x=x, q=q, copy=".1" * (row == 3)))
        (tmp_path / "markers").write_text("\n".join(lines))
        reader = Reader.of(None if kind == "sequences" else world.genome, None)
        if kind == "genes":
            reader = reader.with_genes(tmp_path / "genes.gtf", (0, 10))
        records = reader.read(tmp_path / "markers", Choices(**choices))
        located = records.coordinates
        numbers = located.starts // 10_000 if located else records.sequences.lengths - 12
        return numbers.tolist(), None if records.labels is None else records.labels.tolist()

    return read_table


@pytest.mark.parametrize(
    ("tool", "kind"), [(tool, kind) for tool in TABLES for kind in ("genes", "peaks")]
)
def test_each_tools_clusters_are_chosen_and_never_pooled_in_silence(tool, kind, read, caplog):
    assert read(tool, kind, split=UP_DOWN, cluster=0) == ([1, 2], [True, False])
    assert read(tool, kind, split=UP_DOWN, cluster="1") == ([2, 3], [True, False])
    assert read(tool, kind, cluster="1") == ([3, 2], None)
    assert "pooled" not in caplog.text
    with pytest.raises(DataError, match=r"'(cluster|group|leiden)' holds 2 .*--cluster NAME"):
        read(tool, kind, split=UP_DOWN)
    assert set(read(tool, kind)[0]) == {1, 2, 3}
    assert "('0', '1'), whose rows are pooled; choose one with --cluster" in caplog.text


def test_a_cluster_of_sequences(read):
    assert read("scanpy", "sequences", split=UP_DOWN, cluster=1) == ([2, 3], [True, False])


def test_the_column_is_named_or_passed_over(read, caplog):
    other = {"retitled": ("leiden", "tissue"), "cluster": 1}
    with pytest.raises(OptionError, match="--column cluster=TITLE"):
        read("SnapATAC2", **other)
    assert read("SnapATAC2", columns={"cluster": "tissue"}, **other)[0] == [3, 2]
    with pytest.raises(OptionError, match=r"no cluster 'T': 'leiden' holds 2 .*'0', '1'"):
        read("SnapATAC2", cluster="T")
    assert len(read("SnapATAC2", split=UP_DOWN, columns={"cluster": "none"})[0]) == 4
    assert read("SnapATAC2", columns={"label": "leiden"})[1] == [False, False, True, True]
    read("SnapATAC2", reads_labels=False)
    assert "pooled" not in caplog.text


def test_a_group_that_may_only_describe_the_rows_is_a_warning(read, caplog):
    assert len(read("SnapATAC2", retitled=("leiden", "group"), split=UP_DOWN)[0]) == 4
    assert "'group' holds 2" in caplog.text


def test_a_cluster_keeps_its_labels_and_values():
    table = pd.DataFrame({"seq": ["ACGTTGCAACGT"] * 4, "cluster": [*"abab"], "label": [0, 1, 1, 0]})
    assert Reader().read(table, Choices(cluster="b")).labels.tolist() == [True, False]
    chosen = Choices(cluster="a", values=("label",))
    assert Reader().read(table, chosen).values["label"].tolist() == [0, 1]


def test_a_chosen_cluster_is_judged_by_its_own_rows(caplog):
    table = pd.DataFrame({"seq": ["ACGTTGCAACGT"] * 4, "cluster": [0, 0, 1, 1], "n": [5, 4, 2, 9]})
    Reader().read(table, Choices(cluster=0, top=1))
    assert "WARNING" not in caplog.text
    Reader().read(table, Choices(cluster=1, top=1))
    assert "highest numbers in 'n'" in caplog.text


def test_a_clusters_number_from_pandas():
    table = pd.DataFrame({"seq": ["ACGTTGCAACGT"] * 3, "cluster": [3, None, 3]})
    assert Reader().read(table, Choices(cluster=3)).names == ["1", "3"]


def test_inputs_without_columns_have_no_clusters(peaks):
    for source in peaks, ["ACGTTGCAACGT"]:
        with pytest.raises(OptionError, match="cluster"):
            Reader().read(source, Choices(cluster=0))


def test_the_commands_take_a_cluster(world, run, tmp_path):
    places = [(name, at + 700 * far, far) for name, at in world.summits[:40] for far in (0, 1)]
    table = pd.DataFrame(places, columns=["chrom", "start", "cluster"]).eval("end = start + 1")
    options = {"genome": world.genome, "database": [cknseq.Motif("m", matrix_of(WORD, 0.1))]}
    near, far = (cknseq.enrich(table, cluster=far, threads=1, **options) for far in (0, 1))
    assert near.q[0] < 1e-10 < 0.01 < far.q[0]
    table.to_csv(path := tmp_path / "peaks.csv", index=False)
    common = "--genome", world.genome, "--cluster", 0, "--threads", 1
    run("train", path, "-o", model := tmp_path / "model", "--filters", 2, *common)
    assert cknseq.info(model)["data"]["peaks"]["positives"] == 40
    messages = run("logos", model, "--sequences", path, "-o", tmp_path / "out", *common).stderr
    assert "40 rows have '0' in 'cluster'" in messages
