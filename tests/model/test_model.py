import hashlib
import json
import subprocess
import sys

import numpy as np
import pytest
import safetensors
import safetensors.numpy
import torch
from helpers import ROOT, encode, random_dna, reverse_complement

import cknseq
from cknseq.core import Signal, global_mean, rkhs_norm
from cknseq.errors import DataError
from cknseq.formats.sequence_file import Reader
from cknseq.model.network import Model
from cknseq.model.storage import read_weights, serialise


@pytest.fixture
def strings(rng):
    return [random_dna(rng, length) for length in (12, 200, 40, 41)] + ["ACGTN" * 3 + "ACGTT" * 5]


@pytest.mark.parametrize("backend", ["auto", "reference"])
def test_scores_ignore_strand_and_batch(model, strings, backend, device):
    def score(texts):
        return cknseq.predict(model, texts, backend=backend, device=device)["peaks"].tolist()

    expected = pytest.approx(score(strings), abs=1e-4)
    assert score([reverse_complement(text) for text in strings]) == expected
    assert [score([text])[0] for text in strings] == expected
    assert model(strings)[:, 0].tolist() == expected


def test_the_score_is_linear_in_pooled_nystrom_features(model, strings):
    layer = model.first_layer.double()
    layer.ridge = 0
    weights = torch.linalg.solve(layer.projection(), model.head.weight[0].double())
    strands = torch.tensor(encode([strings[1], reverse_complement(strings[1])]).one_hot()).double()
    expected = (global_mean(layer(Signal(strands))) @ weights).max() + model.head.bias
    assert model.float()(strings[1:2]).item() == pytest.approx(expected.item(), abs=1e-4)


def test_a_model_trained_with_masking_keeps_masking(peaks):
    model = cknseq.train(peaks, mask_lowercase=True, unsupervised=True, filters=4)
    assert cknseq.predict(model, ["acgt" * 9, "ACGT" * 9])["peaks"].isna().tolist() == [True, False]


def test_gradients_reach_one_hot_input(model, strings):
    encoded = torch.tensor(encode(strings).one_hot()).requires_grad_()
    model(encoded).sum().backward()
    assert encoded.grad.isfinite().all()
    assert encoded.grad.abs().sum() > 0


def test_many_tasks_survive_a_round_trip(model, strings, tmp_path):
    several = Model(model.architecture, ["a", "b (2), c", "é"])
    cknseq.save(several, tmp_path / "m")
    table = cknseq.predict(tmp_path / "m", strings)
    assert list(table.columns) == ["a", "b (2), c", "é"]
    np.testing.assert_allclose(table, several(strings).detach(), atol=1e-5)


def test_saving_a_loaded_model_changes_no_byte(model, model_path, tmp_path):
    cknseq.save(model, tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes() == model_path.read_bytes()


def test_the_file_is_plain_safetensors_with_its_provenance(model_path, peaks):
    with safetensors.safe_open(model_path, "np") as file:
        document = json.loads(file.metadata()["cknseq"])
    assert (document["format_version"], document["seed"]) == (1, 0)
    assert document["package_version"] == cknseq.__version__
    (source,) = document["data"]["peaks"]["inputs"]
    assert source["sha256"] == hashlib.sha256(peaks.read_bytes()).hexdigest()


@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("tests/stored/*.json")))
def test_a_stored_model_keeps_its_scores(name):
    folder = ROOT / "tests/stored"
    expected = json.loads((folder / f"{name}.json").read_text())
    model = cknseq.load(folder / f"{name}.ckn")
    stored = np.c_[list(expected["scores"].values())]  # For the first tasks.
    scores = cknseq.predict(model, list(expected["scores"])).to_numpy()
    assert scores[:, : stored.shape[1]] == pytest.approx(stored, abs=1e-4)
    sequences = Reader(alphabet=model.alphabet).read(list(expected["scores"])).sequences
    assert model.has_seen(sequences).tolist() == expected["seen"]


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda document: document.update(format_version=4), "upgrade cknseq"),
        (lambda document: document["architecture"]["layers"][0].update(filters=4000), "damaged"),
        (lambda document: document["architecture"]["layers"][0].update(width=9), "damaged"),
        (lambda document: document.pop("tasks"), "damaged"),
        (lambda document: document.update(tasks=[None]), "damaged"),
        (lambda document: document.update(training=5), "damaged"),
        (lambda document: document["architecture"].update(alphabet="protein"), "damaged"),
        (lambda document: document["training"].update(window=10**12), "damaged"),
        (lambda document: document["training"].update(loss_curve=["x"]), "damaged"),
        (lambda document: document["data"].update(peaks=[]), "damaged"),
    ],
)
def test_edited_metadata_is_refused(edit, cause, model_path, tmp_path):
    with safetensors.safe_open(model_path, "np") as file:
        document = json.loads(file.metadata()["cknseq"])
    edit(document)
    arrays = safetensors.numpy.load_file(model_path)
    safetensors.numpy.save_file(arrays, tmp_path / "m", {"cknseq": json.dumps(document)})
    with pytest.raises(DataError, match=cause):
        cknseq.load(tmp_path / "m")


@pytest.mark.parametrize(
    "damage",
    [
        lambda b: b"",
        lambda b: b[:100],
        lambda b: b[:-5],
        lambda b: b[:-3] + b"abc",
        lambda b: b">a\nACGT",
    ],
)
def test_a_damaged_file_is_refused(damage, model_path, tmp_path):
    (tmp_path / "m").write_bytes(damage(model_path.read_bytes()))
    with pytest.raises(DataError, match=r"damaged|not a cknseq model"):
        cknseq.load(tmp_path / "m")


def test_the_callers_torch_settings_neither_matter_nor_change(model_path, peaks):
    script = f"""
import torch, cknseq
torch.backends.fp32_precision = "ieee"
torch.set_num_threads(3)
for backend in "auto", "reference":
    cknseq.predict({str(model_path)!r}, {str(peaks)!r}, backend=backend, threads=1)
cknseq.train({str(peaks)!r}, top=20, filters=4)
print(torch.backends.fp32_precision, torch.get_num_threads())
"""
    assert subprocess.check_output([sys.executable, "-c", script]).split() == [b"ieee", b"3"]


def test_a_module_that_a_release_pickled_still_opens():
    folder = ROOT / "tests/stored"
    model = torch.load(folder / "version_2_deep.pt", weights_only=False)
    expected = json.loads((folder / "version_2_deep.json").read_text())["scores"]
    scores = cknseq.predict(model, list(expected)).iloc[:, 0].tolist()
    assert scores == pytest.approx(list(expected.values()), abs=1e-4)
    assert cknseq.info(model) == cknseq.info(folder / "version_2_deep.ckn")


@pytest.mark.parametrize("path", sorted(ROOT.glob("tests/stored/*.ckn")), ids=lambda one: one.stem)
def test_weights_and_the_module_hold_the_same(path):
    weights, model = read_weights(path), cknseq.load(path)
    assert serialise(model.to_weights()) == serialise(weights) == path.read_bytes()
    norms = rkhs_norm(model.kernel_layers[-1], model.head.weight)
    np.testing.assert_allclose(weights.rkhs_norms(), norms, rtol=1e-4)
    assert weights.metadata.negatives == {
        task: data["negatives_kind"] for task, data in model.history["data"].items()
    }


def test_a_change_to_the_module_reaches_its_next_prediction(model, strings):
    before = cknseq.predict(model, strings)
    with torch.no_grad():
        model.head.bias += 1
    np.testing.assert_allclose(cknseq.predict(model, strings), before + 1, atol=1e-6)
