"""The tables that `activity` reads, as other programs write them."""

import logging

import numpy as np
import pandas as pd
import pytest
from helpers import planted, write_fasta

import cknseq
from cknseq.formats.samples import reading


def z_of(found):
    return found.table.pivot(index="label", columns="sample", values="z")[found.metrics["samples"]]


def save(frame, path, **options):
    frame.to_csv(path, **{"sep": "\t", "index": False} | options)
    return path


def regions(counts, form="{}:{}-{}"):
    return [form.format(*row) for row in counts.iloc[:, :3].to_numpy()]


def feature_counts(counts, path):
    ids = [f"peak{row}" for row in counts.index]
    places = {"Chr": counts.chrom, "Start": counts.start + 1, "End": counts.end, "Strand": "+"}
    frame = pd.DataFrame({"Geneid": ids, **places, "Length": 200}).join(counts.iloc[:, 3:])
    path.write_text("# Program:featureCounts v2.0.6\n" + frame.to_csv(sep="\t", index=False))


def diffbind(counts, path):
    rng = np.random.default_rng(0)
    titles = "Conc", "Conc_stem", "Conc_skin", "Fold", "p.value", "FDR"
    frame = pd.DataFrame({"seqnames": counts.chrom, "start": counts.start + 1, "end": counts.end})
    frame = frame.assign(width=200, strand="*", **{name: rng.random(600) for name in titles})
    save(frame.join(counts.iloc[:, 3:]), path, sep=",", index=True, quoting=2)


def deseq2(counts, path):
    save(counts.iloc[:, 3:].set_axis(regions(counts)), path, index=True, index_label=False)


def multicov_on(*cells):
    def write(counts, path):
        own = pd.DataFrame([[f"peak{row}", *cells] for row in counts.index])
        frame = pd.concat([counts.iloc[:, :3], own.iloc[:, : len(cells) + bool(cells)]], axis=1)
        save(pd.concat([frame, counts.iloc[:, 3:]], axis=1), path, header=False)

    return write


def deeptools(counts, path):
    titles = ["#'chr'", *(f"'{title}'" for title in counts.columns[1:])]
    save(counts.set_axis(titles, axis=1), path)


def german(counts, path):
    frame = counts.astype(dict.fromkeys(counts.columns[3:], float))
    save(frame, path, sep=";", decimal=",", lineterminator="\r\n", encoding="utf-8-sig")


def annotated(*titles):
    def write(counts, path):
        notes = np.random.default_rng(0).integers(1, 900, (600, len(titles)))
        save(counts.join(pd.DataFrame(notes, columns=titles)), path)

    return write


def read_and_saved_again(title):
    def write(counts, path):
        save(counts.set_axis(2 * counts.index), path, index=True, index_label=title)

    return write


LAYOUTS = {
    "HOMER": annotated("Peak Score", "Focus Ratio/Region Size", "Distance to TSS", "CpG%", "GC%"),
    "ChIPseeker": annotated("geneChr", "geneStart", "geneEnd", "geneLength", "distanceToTSS"),
    "R's row names": read_and_saved_again("X"),
    "pandas's index": read_and_saved_again("Unnamed: 0"),
    "numbered rows": lambda counts, path: save(counts.assign(row=counts.index + 1), path),
    "featureCounts": feature_counts,
    "DiffBind": diffbind,
    "DESeq2": deseq2,
    "bedtools on BED3": multicov_on(),
    "bedtools on BED6": multicov_on(7, "+"),
    "bedtools on narrowPeak": multicov_on(7, ".", 3.5, -1, -1, 100),
    "deepTools": deeptools,
    "a German spreadsheet": german,
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_gives_the_plain_tables_result(layout, counts, known, tmp_path):
    LAYOUTS[layout](counts, tmp_path / "table.txt")
    found = known(tmp_path / "table.txt")
    assert z_of(found).to_numpy() == pytest.approx(z_of(known(counts)).to_numpy(), abs=1e-3)
    assert "bedtools" in layout or found.metrics["samples"] == list(counts.columns[3:])


@pytest.mark.parametrize(
    ("titles", "samples"),
    [
        ("a_log2FC a_stat a_padj b_log2FC b_stat b_padj", "a_log2FC b_log2FC"),
        ("baseMean.x logFC.x FDR.x baseMean.y logFC.y FDR.y", "logFC.x logFC.y"),
        ("logFC CI.L CI.R AveExpr P.Value", "logFC"),
        ("skin blood AveExpr F P.Value", "skin blood"),
        ("logFC unshrunk.logFC logCPM", "logFC"),
        ("FC log2FC", "log2FC"),
        ("Pvalb Sst a_stat", "Pvalb Sst a_stat"),
    ],
)
def test_statistics_are_no_samples(titles, samples, counts, known, rng):
    numbers = pd.DataFrame({title: rng.random(600) for title in titles.split()})
    assert known(counts.iloc[:, :3].join(numbers)).metrics["samples"] == samples.split()


def test_every_column_that_is_left_out_is_listed(counts, known, caplog):
    with caplog.at_level(logging.INFO):
        known(counts.assign(skin_2=np.nan).rename(columns={"stem_1": "signal"}))
    assert "not taken as samples: 'signal', 'skin_2';" in caplog.text


@pytest.mark.parametrize("form", ["nf-core", "multiinter", "multiinter -header"])
@pytest.mark.parametrize("samples", [["stem_1", "skin_1"], ["stem_1", "skin_1", "blood_1"]])
def test_tables_of_presence(form, samples, counts, known, tmp_path, caplog):
    flags = counts[samples] > counts[samples].median()
    peaks, flags = counts[flags.any(axis=1)].iloc[:, :3], flags[flags.any(axis=1)]
    if form == "nf-core":
        found = counts[samples].where(flags)
        others = [found.add_suffix(f".{end}") for end in ("fc", "qval", "pval", "start", "summit")]
        table = peaks.assign(num_samples=flags.sum(axis=1)).join(
            [flags.add_suffix(".bool"), *others]
        )
    else:
        lists = [",".join(map(str, np.flatnonzero(row) + 1)) for row in flags.to_numpy()]
        table = peaks.assign(num=flags.sum(axis=1), list=lists).join(flags * 1)
    z = z_of(known(save(table, tmp_path / "table.txt", header=form != "multiinter")))
    assert z.to_numpy() == pytest.approx(z_of(known(peaks.join(flags * 1))).to_numpy())
    assert not [record for record in caplog.records if record.levelno > logging.INFO]


def test_a_long_table_is_read_in_parts(counts, known, monkeypatch):
    longer = pd.concat([counts.assign(start=counts.start + n) for n in range(4)])
    whole = known(longer).table
    monkeypatch.setattr(reading, "_CELLS_AT_ONCE", 1)
    pd.testing.assert_frame_equal(known(longer).table, whole)


@pytest.mark.parametrize(
    ("kind", "change"),
    [
        ("counts", lambda values: values),
        ("signal", lambda values: values / 1.3),
        ("logarithms", lambda values: np.log2(values + 1)),
        ("binary", lambda values: (values / values.mean() > 1) * 1),
        ("changes", lambda values: np.log2(values + 1).add_suffix("_log2FC") - 4),
        ("ratios", lambda values: ((values + 1) / 20).add_suffix(" fold change")),
    ],
)
def test_the_kind_of_numbers_is_told_and_said(kind, change, counts, known, caplog):
    with caplog.at_level(logging.INFO):
        found = known(counts.iloc[:, :3].join(change(counts.iloc[:, 3:])))
    assert found.metrics["kind"] == kind
    assert f"read as {kind}: {found.metrics['normalisation']}" in caplog.text
    assert z_of(found).idxmax().tolist() == ["CTCF"] * 2 + ["AP-1"] * 2 + ["GATA"] * 2


def test_depth_and_unit_do_not_matter(counts, known):
    deeper = counts.assign(stem_1=50 * counts.stem_1)
    assert z_of(known(deeper)).to_numpy() == pytest.approx(z_of(known(counts)).to_numpy(), abs=0.1)
    tiny = counts.iloc[:, :3].join(counts.iloc[:, 3:] * 1e-4)
    first, second = (z_of(known(table, normalise="signal")).to_numpy() for table in (tiny, counts))
    assert first == pytest.approx(second, abs=0.01)


def test_one_fold_change_is_two_conditions(counts, known):
    change = np.log2((counts.skin_1 + 1) / (counts.stem_1 + 1))
    table = pd.DataFrame({"baseMean": counts.stem_2, "log2FoldChange": change, "padj": 0.5})
    found = known(table.set_axis(regions(counts)))
    assert z_of(found).log2FoldChange.agg(["idxmax", "idxmin"]).tolist() == ["AP-1", "CTCF"]
    binned = z_of(known(table.set_axis(regions(counts)), groups="log2FoldChange"))
    assert [name[:5] for name in binned] == [f"bin {n}" for n in range(1, 6)]
    assert binned.iloc[:, [0, -1]].idxmax().tolist() == ["CTCF", "AP-1"]


def test_missing_values_are_counted(counts, known, caplog):
    found = known(counts.assign(blood_1=counts.blood_1.where(counts.index % 10 > 0)))
    assert "60 missing value(s)" in caplog.text
    assert z_of(found).blood_1.idxmax() == "GATA"


def test_chosen_columns(counts, known):
    assert known(counts, values=["skin_2", "4"]).metrics["samples"] == ["skin_2", "stem_1"]


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("{0}\t{1}\n", None),
        ("SampleID,Tissue,Condition,Replicate\n{0},x,{1},1\n", None),
        ('"kind","batch"\n"{0}","{1}","b"\n', "kind"),
    ],
)
def test_replicates(text, title, counts, known, example, tmp_path):
    *header, line = text.splitlines(keepends=True)
    lines = [line.format(name, name[:-2]) for name in counts.columns[:2:-1]]
    (sheet := tmp_path / "sheet.txt").write_text("".join(header + lines))
    as_paths = counts.rename(columns=lambda name: f"bam/{name}.bam" if "_" in name else name)
    found = known(as_paths, sheet=sheet, groups=title)
    assert z_of(found).idxmax().to_dict() == {"blood": "GATA", "skin": "AP-1", "stem": "CTCF"}
    pd.testing.assert_frame_equal(found.table, known(counts, sheet=example[1]).table)


def test_a_sheets_row_numbers_are_not_its_samples(counts, known, tmp_path):
    numbered = counts.set_axis([*counts.columns[:3], *"123456"], axis=1)
    sheet = pd.DataFrame({"sample": [*"561234"], "tissue": np.repeat(["blood", "stem", "skin"], 2)})
    path = save(sheet.set_axis(sheet.index + 1), tmp_path / "sheet.tsv", index=True)
    found = known(numbered, sheet=path)
    assert z_of(found).idxmax().to_dict() == {"blood": "GATA", "skin": "AP-1", "stem": "CTCF"}


def test_a_sheet_with_controls_for_nf_cores_files(counts, known):
    names = counts.columns[3:]
    sheet = pd.DataFrame({"control": "stem_1", "sample": names, "group": names.str[:-2]})
    table = counts.rename(columns={name: f"{name}.mLb.clN.sorted.bam" for name in names})
    assert known(table, sheet=sheet).metrics["samples"] == ["blood", "skin", "stem"]


def test_a_name_that_two_files_share_is_neither(counts, known):
    table = counts.iloc[:, :5].rename(columns={"stem_1": "a/x.bam", "stem_2": "b/x.bam"})
    with pytest.raises(cknseq.CknseqError, match="does not match the samples"):
        known(table, sheet=pd.DataFrame({"sample": ["x"], "group": ["stem"]}))


def test_a_sheet_may_list_further_samples(counts, known, example):
    found = known(counts, values=["stem_1", "skin_1"], sheet=example[1])
    assert found.metrics["samples"] == ["skin", "stem"]


@pytest.fixture(scope="module")
def changes(counts):
    """Each cell type's log2 fold change over the mean."""
    logs = np.log2(counts.iloc[:, 3:] / counts.iloc[:, 3:].mean() + 0.1)
    means = logs.T.groupby(lambda name: name[:-2]).mean().T
    return means.sub(means.mean(axis=1), axis=0)


def test_a_column_of_clusters(counts, changes, known):
    numbers = changes.idxmax(axis=1).map({"blood": 10, "skin": 2, "stem": 0})
    found = known(counts.iloc[:, :3].assign(cluster=numbers), groups="cluster")
    assert list(z_of(found).idxmax().items()) == [("0", "CTCF"), ("2", "AP-1"), ("10", "GATA")]


@pytest.mark.parametrize("names", [["+", "-"], ["null", "wild type"]])
def test_groups_whose_names_look_missing(names, counts, known):
    table = counts.iloc[:, :3].assign(kind=np.resize([*names, "NA"], 600))
    assert known(table, groups="kind").metrics["samples"] == names


def test_a_file_that_has_every_peak(counts, known):
    with pytest.raises(cknseq.CknseqError, match="'all' has all rows of the others"):
        known({"all": counts.iloc[:, :3], "some": counts.iloc[:300, :3]})


def test_markers_are_not_one_contrast(counts, known):
    markers = counts.iloc[:, :3].assign(avg_log2FC=counts.stem_1 / 7, cluster=counts.index % 3)
    with pytest.raises(cknseq.CknseqError, match="add --groups 'cluster'"):
        known(markers)


def test_markers_may_be_lower_and_in_several_clusters(counts, changes, known):
    table = changes.set_axis(regions(counts, "{}-{}-{}")).stack().reset_index()
    table = table.set_axis(["gene", "cluster", "avg_log2FC"], axis=1).assign(p_val_adj=1e-9)
    markers = table[table.avg_log2FC.abs() > 0.5][["avg_log2FC", "p_val_adj", "cluster", "gene"]]
    found = known(markers, groups="cluster")
    assert found.metrics["rows"] == markers.gene.nunique() < len(markers)
    assert z_of(found).idxmax().to_dict() == {"blood": "GATA", "skin": "AP-1", "stem": "CTCF"}


def test_peak_files_are_merged(counts, changes, example, run, tmp_path, rng):
    for name in changes:
        peaks = counts[changes[name] > -0.3].iloc[:, :3]
        shifts = rng.integers(-25, 25, len(peaks))
        moved = peaks.assign(start=peaks.start + shifts, end=peaks.end + shifts)
        save(moved, tmp_path / f"{name}.bed", header=False)
    files = [tmp_path / f"{name}.bed" for name in changes]
    said = run("activity", *files, "--genome", example[2], "--known-only", "-o", tmp_path).stderr
    assert "merged into 600" in said
    for line in "blood: GATA (+", "skin: AP-1 (+", "stem: CTCF (+":
        assert line in said


def test_files_of_sequences_are_groups(tmp_path, rng):
    sites = {"one": "ATGACTCAT", "two": "AGATAAGA"}
    files = {
        name: write_fasta(tmp_path / f"{name}.fa", planted(rng, 200, {word: 0.6}))
        for name, word in sites.items()
    }
    found = cknseq.activity(files, known_only=True)
    assert z_of(found).idxmax().to_dict() == {"one": "AP-1", "two": "GATA"}


def test_genes(counts, known, tmp_path, caplog):
    lines = (
        f'{name}\tx\tgene\t{start + 100}\t{start + 300}\t.\t+\t.\tgene_id "g{number}";\n'
        for number, (name, start) in enumerate(zip(counts.chrom, counts.start, strict=True))
    )
    (tmp_path / "genes.gtf").write_text("".join(lines))
    ids = ["unknown", "g2", *(f"g{number}" for number in range(2, 600))]
    table = counts.drop(columns="chrom").assign(Length=counts.stem_1 + 9).set_axis(ids)
    found = known(table, gtf=tmp_path / "genes.gtf", promoter=(100, 100))
    assert z_of(found).idxmax().tolist() == ["CTCF"] * 2 + ["AP-1"] * 2 + ["GATA"] * 2
    assert found.metrics["rows"] == 598
    assert "1 row(s) name a gene again" in caplog.text
    with pytest.raises(cknseq.CknseqError, match="transposed"):
        known(table.T, gtf=tmp_path / "genes.gtf")


BAD_TABLES = {
    "has one sample, 'stem_1'": lambda counts: counts.iloc[:, :4],
    "has no samples": lambda counts: counts.iloc[:, :3],
    "'skin_1' has the value 3 in every row": lambda counts: counts.assign(skin_1=3),
    "line 602: this peak is also on line 7": lambda counts: pd.concat([counts, counts[5:6]]),
    "seems to be transposed": lambda counts: counts.iloc[:, 3:].set_axis(regions(counts)).T,
    "transposed: its columns": lambda counts: counts.T,
    "line 9: 'oops' in 'skin_2' is no number": lambda counts: counts.assign(
        skin_2=counts.skin_2.astype(object).where(counts.index != 7, "oops")
    ),
    "two samples are named 'stem_1'": lambda counts: counts.rename(columns={"skin_1": "stem_1"}),
    "do not differ": lambda counts: counts.iloc[:, :4].assign(twice=2 * counts.stem_1),
    "20 usable row(s)": lambda counts: counts[:20],
    "are genes, add --gtf": lambda counts: (
        counts.drop(columns=["start", "end"])
        .assign(chrom=[f"ENSG{row}" for row in counts.index])
        .rename(columns={"chrom": "gene_id"})
    ),
    "has no rows": lambda counts: counts[:0],
    "is too large": lambda counts: counts.assign(skin_1=counts.skin_1 * 1e200),
}


@pytest.mark.parametrize("message", BAD_TABLES)
def test_bad_tables(message, counts, example, run, tmp_path):
    table = save(BAD_TABLES[message](counts), tmp_path / "t.tsv", index="transposed" in message)
    said = run("activity", table, "--genome", example[2], "-o", tmp_path / "out", status=1).stderr
    assert message in said
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("message", "options"),
    [
        ("has no column 'cluster'", {"groups": "cluster"}),
        ("gives 1 group", {"groups": "same"}),
        ("add that", {"bins": 3}),
        ("window must be", {"window": 0}),
        ("cannot hold ratios", {"normalise": "ratios"}),
        ("does not match the samples", {"sheet": pd.DataFrame({"id": ["x"], "kind": ["y"]})}),
        ("choose the groups among", {"sheet": pd.DataFrame({"id": ["stem_1"], "a": 1, "b": 2})}),
        ("also in the group", {"sheet": pd.DataFrame({"id": "stem_1", "group": ["x", "y"]})}),
    ],
)
def test_bad_options(message, options, counts, known):
    with pytest.raises(cknseq.CknseqError, match=message):
        known(counts.assign(same="x", stem_2=counts.stem_2 * (counts.index > 0)), **options)
