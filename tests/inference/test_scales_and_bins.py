"""Models with a scale for values or with weights by position: all ways of scoring agree."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import random_dna, random_model, reverse_complement

import cknseq
from cknseq.model.network import Model
from cknseq.model.scale import Scale
from cknseq.training.assembly import mirrored

SCALES = {
    "logits": (),
    "linear": (Scale(100, 7, False, False),),
    "saturating log": (Scale(3, 5, True, True),),
}


def built(bins, strands, scales=()):
    plain = random_model(filters=6, width=5, strands=strands)
    model = Model(replace(plain.architecture, bins=bins), plain.tasks)
    model.load_state_dict(plain.state_dict(), strict=False)
    if bins > 1:
        torch.nn.init.normal_(model.profile, std=5)
    model.scales = scales
    return model


@pytest.fixture(params=[(1, "max"), (5, "max"), (11, "forward"), (3, "mean")], ids=str)
def shape(request):
    return request.param


@pytest.fixture
def strings(rng):
    plain = [random_dna(rng, length) for length in (5, 6, 9, 20, 41)]
    return [*plain, f"NNACN{plain[3]}NGT", f"{plain[3]}NNN{plain[2]}"]


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("backend", ["fused", "reference"])
def test_the_file_scores_as_the_module_does(shape, scale, backend, strings, tmp_path):
    cknseq.save(model := built(*shape, SCALES[scale]), tmp_path / "m")
    scores = cknseq.predict(tmp_path / "m", strings, backend=backend)
    np.testing.assert_allclose(scores, model(strings).detach(), rtol=1e-4, atol=1e-5)
    assert (cknseq.info(model)["format_version"] == 3) == (shape[0] > 1 or scale != "logits")


@pytest.mark.parametrize("scale", SCALES)
def test_explanations_are_in_the_units_of_predictions(shape, scale, strings):
    model = built(*shape, SCALES[scale])
    found = cknseq.explain(model, strings)
    np.testing.assert_allclose(
        found.attributions.sum((1, 2)), found.scores - found.bias, rtol=1e-3, atol=1e-3
    )
    text = strings[4]
    mutants = [text[:at] + letter + text[at + 1 :] for letter in "ACGT" for at in range(len(text))]
    changes = cknseq.predict(model, mutants).to_numpy().reshape(4, -1) - found.scores[4]
    np.testing.assert_allclose(found.mutagenesis[4], changes, rtol=1e-3, atol=1e-3)


def test_sites_score_as_their_windows_do(shape, rng, tmp_path):
    model, text = built(*shape, SCALES["saturating log"]), random_dna(rng, 20_000)
    (genome := tmp_path / "g.fa").write_text(f">1\n{text}\n")
    sites = cknseq.scan(model, genome, window=30, p_value=0.05)
    assert len(sites) > 10
    expected = cknseq.predict(model, [text[start : start + 30] for start in sites["start"]])
    np.testing.assert_allclose(sites["logit"], expected["task"], rtol=1e-3)


def test_a_mirrored_profile_reads_the_other_strand(strings):
    half = built(5, "forward")
    worse, better = np.sort(
        [half(one).detach()[:, 0] for one in (strings, list(map(reverse_complement, strings)))], 0
    )
    scores = cknseq.predict(mirrored(half.to_weights(), 0.3), strings)["task"]
    np.testing.assert_allclose(scores, 0.7 * better + 0.3 * worse, atol=1e-4)
