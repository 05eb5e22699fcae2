import gzip
import io

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import mmwrite

import cknseq
from cknseq.formats.samples import single_cell

KINDS = ["stem", "skin", "blood"]


@pytest.fixture(scope="module")
def cells(counts):
    """60 cells of each type, at depths that differ tenfold."""
    rng, kinds = np.random.default_rng(0), np.repeat(KINDS, 60)
    rates = np.array([counts[f"{kind}_1"] / counts[f"{kind}_1"].sum() for kind in kinds])
    matrix = rng.poisson(rates * rng.uniform(200, 2000, (180, 1))).astype(np.float32)
    peaks = ["{}:{}-{}".format(*row) for row in counts.iloc[:, :3].to_numpy()]
    labels = pd.Categorical(kinds, pd.Index(KINDS, object))
    notes = pd.DataFrame({"kind": labels}, pd.Index([f"AAC{n}-1" for n in range(180)], object))
    return anndata.AnnData(matrix, notes, pd.DataFrame(index=pd.Index(peaks, object)))


def write_h5ad(cells, path):
    with anndata.settings.override(allow_write_nullable_strings=True):
        cells.write_h5ad(path)
    return path


def write_10x(cells, folder, is_multiome=False):
    folder.mkdir()
    genes = ["ENSG1\tA\tGene Expression\n"] * is_multiome
    matrix = np.c_[np.ones((len(cells), len(genes))), cells.X].astype(int).T
    mmwrite(content := io.BytesIO(), sparse.coo_array(matrix))
    (folder / "matrix.mtx.gz").write_bytes(gzip.compress(content.getvalue()))
    (folder / "barcodes.tsv").write_text("".join(f"{name}\n" for name in cells.obs_names))
    if is_multiome:
        lines = genes + [f"{name}\t{name}\tPeaks\n" for name in cells.var_names]
        (folder / "features.tsv.gz").write_bytes(gzip.compress("".join(lines).encode()))
    else:
        lines = (name.replace(":", "\t").replace("-", "\t") + "\n" for name in cells.var_names)
        (folder / "peaks.bed").write_text("".join(lines))
    return folder


@pytest.fixture(scope="module")
def found(cells, known, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cells")
    return known(write_h5ad(cells, folder / "cells.h5ad"), folder / "out", groups="kind"), folder


def test_pools_are_the_sums_of_their_cells(cells, counts, found, known):
    sums = {kind: cells.X[cells.obs.kind == kind].sum(0) for kind in sorted(KINDS)}
    pd.testing.assert_frame_equal(found[0].table, known(counts.iloc[:, :3].assign(**sums)).table)


def test_deviations_tell_the_cell_types_and_load_into_anndata(cells, found):
    loaded = anndata.io.read_text(found[1] / "out/deviations.tsv", delimiter="\t")
    table = pd.read_csv(found[1] / "out/deviations.tsv", sep="\t", index_col=0)
    assert list(loaded.obs_names) == list(cells.obs_names)
    assert list(loaded.var_names) == [motif.name for motif in found[0].motifs]
    assert table.to_numpy() == pytest.approx(found[0].deviations.to_numpy(), rel=1e-3)
    by_family = table.set_axis([motif.family for motif in found[0].motifs], axis=1)
    expected = cells.obs.kind.map({"stem": "CTCF", "skin": "AP-1", "blood": "GATA"})
    assert (by_family.idxmax(axis=1).to_numpy() == expected.to_numpy()).mean() > 0.95


def test_deviations_of_like_cells_are_standard_normal(cells, known, tmp_path, rng):
    """However deep a cell is, and although its counts vary more than Poisson's."""
    null, depths = cells.copy(), np.repeat([[300], [5000]], 90, axis=0)
    rates = cells.X.sum(0) / cells.X.sum() * depths * rng.gamma(2, 0.5, cells.shape)
    null.X = rng.poisson(rates).astype(np.float32)
    z = known(write_h5ad(null, tmp_path / "null.h5ad"), groups="kind").deviations.to_numpy()
    for part in np.split(z, 2):
        assert abs(part.mean()) < 0.2
        assert 0.8 < part.std() < 1.2


@pytest.mark.parametrize("form", ["csr", "csc", "layer", "columns", "10x", "multiome"])
def test_every_form_gives_the_same(form, cells, counts, found, known, tmp_path, monkeypatch):
    monkeypatch.setattr(single_cell, "_COUNTS_AT_ONCE", 20_000)
    other, options = cells.copy(), {"groups": "kind"}
    if form in ("10x", "multiome"):
        source = write_10x(cells, tmp_path / "matrix", form == "multiome")
        cells.obs.rename_axis("Barcode")[::-1].to_csv(sheet := tmp_path / "clusters.csv")
        options = {"sheet": sheet}
    else:
        other.X = sparse.csc_matrix(cells.X) if form == "csc" else sparse.csr_matrix(cells.X)
        if form == "layer":
            other.layers["counts"], other.X = other.X, cells.X - 0.5
        if form == "columns":
            other.var = counts.iloc[:, :3].set_axis([f"peak{n}" for n in counts.index])
        source = write_h5ad(other, tmp_path / "cells.h5ad")
    again = known(source, **options)
    pd.testing.assert_frame_equal(again.table, found[0].table)
    pd.testing.assert_frame_equal(again.deviations, found[0].deviations, atol=1e-3)


def test_lost_peaks_and_cells_without_label_or_counts(cells, known, tmp_path, caplog):
    other = cells.copy()
    other.var_names = ["chr9:100-300", *cells.var_names[1:]]
    other.obs.loc[other.obs_names[:5], "kind"], other.X[0] = None, 0
    found = known(write_h5ad(other, tmp_path / "cells.h5ad"), groups="kind")
    assert "5 of 180 cells have no label" in caplog.text
    assert found.metrics["rows"] == 599
    assert found.deviations.isna().any(axis=1).tolist() == [True] + [False] * 179


def test_a_gene_that_is_named_like_a_peak(cells, found, known, tmp_path):
    features = pd.DataFrame(index=pd.Index([*cells.var_names, "IGHV3-30-3"], object))
    multiome = anndata.AnnData(np.c_[cells.X, cells.X[:, 0]], cells.obs, features)
    again = known(write_h5ad(multiome, tmp_path / "cells.h5ad"), groups="kind")
    pd.testing.assert_frame_equal(again.table, found[0].table)


def test_bad_cells(cells, known, tmp_path):
    def refused(message, source, **options):
        with pytest.raises(cknseq.CknseqError, match=message):
            known(source, **options)

    path, folder = write_h5ad(cells, tmp_path / "cells.h5ad"), write_10x(cells, tmp_path / "10x")
    refused("need labels; choose one of 'kind'", path)
    refused("have no column 'leiden'", path, groups="leiden")
    refused("need labels; give --sheet", folder)
    stripped = cells.obs.set_axis(cells.obs_names.str[:-2])
    refused("not match the cells, which have names like 'AAC0-1'", folder, sheet=stripped)
    refused("columns of samples", path, groups="kind", values=["a"])
    refused("lacks peaks.bed", tmp_path)
    refused("give its folder", folder / "matrix.mtx.gz", sheet=cells.obs)
    scaled = anndata.AnnData(cells.X - 1, cells.obs, cells.var)
    refused("give the raw counts", write_h5ad(scaled, tmp_path / "scaled.h5ad"), groups="kind")
    path.write_bytes(path.read_bytes()[:5000])
    refused("cannot be read as single cells", path, groups="kind")
    lines = gzip.decompress((folder / "matrix.mtx.gz").read_bytes()).splitlines(keepends=True)
    (folder / "matrix.mtx.gz").write_bytes(gzip.compress(b"".join(lines[:-9])))
    refused("cut short", folder, sheet=cells.obs)
    (folder / "barcodes.tsv").write_text("AAC0-1\n")
    refused("180 columns, for 600 features and 1 barcodes", folder, sheet=cells.obs)
