"""Data frames, series, arrays and Biopython's objects give what the same files give."""

import io
import pickle
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from Bio import SeqIO, motifs
from Bio.Seq import Seq
from helpers import matrix_of, planted
from matplotlib.figure import Figure

import cknseq

WORD = "TGACGCAATC"


def records(path):
    return SeqIO.parse(io.StringIO(path.read_text()), "fasta")


def frame(path):
    rows = [(one.id, str(one.seq)) for one in records(path)]
    return pd.DataFrame(rows, columns=["name", "sequence"])


NAMED = {
    "data frame": frame,
    "filtered data frame": lambda path: frame(path).set_axis(np.arange(300) + 1000),
    "indexed data frame": lambda path: frame(path).set_index("name"),
    "unnamed index": lambda path: frame(path).set_index("name").rename_axis(None),
    "named series": lambda path: frame(path).set_index("name")["sequence"],
    "unsplit lines": lambda path: pd.read_csv(path, sep="\t"),
    "unsplit table": lambda path: pd.read_csv(io.StringIO(frame(path).to_csv()), sep="\t"),
    "parser": records,
    "records": lambda path: list(records(path)),
    "dictionary of records": lambda path: SeqIO.to_dict(records(path)),
}
UNNAMED = {
    "one column": lambda path: frame(path)[["sequence"]],
    "no titles": lambda path: pd.DataFrame(frame(path)["sequence"].tolist()),
    "series": lambda path: frame(path)["sequence"],
    "strings": lambda path: frame(path)["sequence"].to_numpy(str),
    "bytes": lambda path: frame(path)["sequence"].to_numpy(str).astype("S"),
    "Seq": lambda path: [one.seq for one in records(path)],
}


@pytest.mark.parametrize("kind", NAMED | UNNAMED)
def test_sequences(kind, peaks, model_path):
    make, expected = (NAMED | UNNAMED)[kind], cknseq.predict(model_path, peaks)
    scores = cknseq.predict(model_path, make(peaks))
    pd.testing.assert_frame_equal(
        scores, expected if kind in NAMED else expected.set_axis(scores.index)
    )
    ours, theirs = (cknseq.train(one, filters=2, top=20) for one in (make(peaks), peaks))
    assert ours.head.weight.tolist() == theirs.head.weight.tolist()


def test_the_cells_of_a_data_frame_are_not_split_again(model_path):
    names = ['"open', "a\tb", "c,d", "two\nlines", ">e"]
    table = pd.DataFrame({"name": names, "sequence": WORD * 3, "note": [None, 1.5, "", "x", "y"]})
    assert cknseq.predict(model_path, table).index.tolist() == names


def test_files_that_pandas_has_split_wrongly(model_path, caplog):
    def names(source):
        return cknseq.predict(model_path, source).index.tolist()

    fasta = f">a\tnote\n{WORD * 3}\n>b\tnote\n{WORD * 4}\n"
    for header in (0, None):
        assert names(pd.read_table(io.StringIO(fasta), header=header)) == ["a", "b"]
    table = pd.read_csv(io.StringIO(f"name;sequence;y\na;{WORD * 3};3,077\nb;{WORD * 4};1,500\n"))
    assert names(table) == ["a", "b"]
    assert "split at decimal commas" in caplog.text
    with pytest.raises(cknseq.CknseqError, match=r"3\|77"):
        cknseq.train(table, values="y")


def test_one_record(peaks, model_path):
    first, expected = next(records(peaks)), cknseq.predict(model_path, peaks)[:1]
    assert cknseq.predict(model_path, first).equals(expected)
    assert cknseq.predict(model_path, first.seq).to_numpy() == expected.to_numpy()


def test_labels_values_negatives_and_tasks(rng):
    table = pd.DataFrame({"seq": planted(rng, 40, {WORD: 1}, 30) + planted(rng, 30, {}, 30)})
    table = table.assign(label=table.index < 40, signal=rng.random(70))
    bound, others = table[table.label], table[~table.label]
    for arguments in (table,), (bound, others), (bound.seq, others.seq):
        (data,) = cknseq.train(*arguments, filters=2).history["data"].values()
        assert (data["positives"], data["negatives"]) == (40, 30)
    by_title, by_numbers = (
        cknseq.train(table, values=one, filters=2) for one in ("signal", table[["signal"]])
    )
    assert by_title.tasks == by_numbers.tasks == ("signal",)
    assert by_title.scales == by_numbers.scales
    assert cknseq.train({"a": bound, "b": bound.seq}, filters=2).tasks == ("a", "b")


def test_peaks_regions_and_variants(world, genomic_model, tmp_path):
    untitled = pd.read_csv(world.peaks, sep="\t", header=None)
    titles = "chrom start end name score strand signalValue pValue qValue peak"
    expected = cknseq.predict(genomic_model, world.peaks, genome=world.genome)
    for table in untitled, untitled.set_axis(titles.split(), axis=1):
        assert cknseq.predict(genomic_model, table, genome=world.genome).equals(expected)

    region = pd.DataFrame({"Chromosome": ["chr1"], "Start": [0], "End": [20_000]})
    ours, theirs = (
        cknseq.scan(genomic_model, world.genome, region=one) for one in (region, "chr1:1-20000")
    )
    assert len(ours)
    assert ours.equals(theirs)
    region.to_csv(bed := tmp_path / "a.bed", sep="\t", header=False, index=False)
    options = {"genome": world.genome, "negatives": "genomic"}
    ours, theirs = (
        cknseq.evaluate(genomic_model, untitled, exclude=one, **options) for one in (region, bed)
    )
    assert ours == theirs

    calls = pd.DataFrame(
        {"chrom": "chr1", "pos": [5001], "ref": world.window("chr1", 5000, 1), "alt": "AC"}
    )
    calls.to_csv(tmp_path / "calls.csv", index=False)
    ours, theirs = (
        cknseq.variants(genomic_model, one, world.genome) for one in (calls, tmp_path / "calls.csv")
    )
    assert ours.equals(theirs)
    assert ours.status.tolist() == ["ok"]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (pd.Series(["ACGTACGTACGTA", None]), "number 2 is"),
        (np.zeros((3, 4)), "number 1 is"),
        (pd.DataFrame({"a": [1.5], "b": [2.5]}), "the data frame, line 2"),
        (pd.DataFrame(), "the data frame holds no sequences"),
        (pd.DataFrame({("a", "b"): ["ACGT"]}), "several rows of titles"),
        (7, "not int"),
    ],
)
def test_what_is_no_sequence_gets_a_message(source, cause, model_path):
    for call in lambda: cknseq.predict(model_path, source), lambda: cknseq.train(source):
        with pytest.raises(cknseq.CknseqError, match=cause):
            call()


def test_a_discovery_has_its_tables_and_names(rng, tmp_path):
    names = ["007", "NA", "=1+1", *map("p{}".format, range(97))]
    found = cknseq.discover(pd.Series(planted(rng, 100, {"CCACGTGGTC": 1}), names), tmp_path)
    assert {f"{name}.tsv" for name in found.tables} == {one.name for one in tmp_path.glob("*.tsv")}
    assert found.tables["records"]["id"].tolist() == names
    for name, loaded in cknseq.load_results(tmp_path).tables.items():
        pd.testing.assert_frame_equal(loaded, found.tables[name], check_exact=True)
    first, row = found.motifs[0], found.tables["motifs"].iloc[0]
    assert (first.match, first.match_id, first.family) == (row["match"], row["match_id"], "E-box")
    assert (found.tables["sites"].motif_id == "motif_1").sum() == first.sites
    assert first._repr_svg_() in found._repr_html_()
    assert pickle.loads(pickle.dumps(found)).tables["known"].equals(found.tables["known"])


def test_a_motif_draws_itself():
    motif = cknseq.Motif("<b>", matrix_of("GATNA"))
    axes = Figure().add_subplot()
    assert motif.plot(axes) is axes
    tops = [one.get_path().get_extents().y1 for one in axes.patches]
    np.testing.assert_allclose([one for one in tops if one > 0.01], 2, atol=0.01)
    assert "<b>" in "".join(ElementTree.fromstring(motif._repr_svg_()).itertext())


def test_motifs_go_to_biopython_and_back(peaks):
    theirs = motifs.create([Seq(WORD)] * 3 + [Seq("A" + WORD[1:])])
    ours = cknseq.Motif.from_biopython(theirs)
    assert (ours.consensus, ours.sites, ours.probabilities[0, 0]) == (WORD, 4, 0.25)
    assert ours.to_biopython().counts == theirs.counts
    written = motifs.write([ours.to_biopython()], "jaspar")
    assert motifs.read(io.StringIO(written), "jaspar").consensus == WORD
    for function in cknseq.compare, lambda one: cknseq.sites(one, peaks):
        assert len(function(ours))
        assert function(theirs).equals(function([ours]))
    assert cknseq.enrich(frame(peaks), database=[theirs]).q[0] < 1e-10


def test_a_dictionary_of_sequences_is_one_input(peaks, model_path):
    named = dict(frame(peaks).to_numpy())
    assert cknseq.predict(model_path, named).equals(cknseq.predict(model_path, peaks))
    options = {"database": [cknseq.Motif("m", matrix_of(WORD, 0.1))], "threads": 1}
    assert cknseq.enrich(named, **options).equals(cknseq.enrich(peaks, **options))
    assert cknseq.train(named, filters=2, top=20).tasks == ("task",)
    counted = dict.fromkeys(named.values(), 1)
    assert cknseq.shuffle(counted) == cknseq.shuffle(list(named.values()))


@pytest.mark.parametrize("value", ["peaks.fa", [WORD, WORD], pd.DataFrame({"seq": [WORD]})])
def test_a_dictionary_of_inputs_is_for_training_only(value, model_path):
    for call in cknseq.enrich, cknseq.shuffle, lambda source: cknseq.predict(model_path, source):
        with pytest.raises(cknseq.CknseqError, match="only `train` and `discover` take an input"):
            call({"a": value})


def test_a_list_of_regions_is_peaks(world, genomic_model):
    regions = [f"{name}:{at - 9}-{at + 9}" for name, at in world.summits[:5]]
    expected = cknseq.predict(
        genomic_model, [world.window(*summit) for summit in world.summits[:5]]
    )
    for source in regions, pd.Index(regions), dict(zip("abcde", regions, strict=True)):
        scores = cknseq.predict(genomic_model, source, genome=world.genome)
        np.testing.assert_array_equal(scores, expected)
    assert scores.index.tolist() == list("abcde")
    with pytest.raises(cknseq.CknseqError, match="peak coordinates, add --genome"):
        cknseq.enrich(regions)
    with pytest.raises(cknseq.CknseqError, match="not every record is one of the form chr:"):
        cknseq.enrich([*regions, "chr1:5"], genome=world.genome)
