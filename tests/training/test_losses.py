import numpy as np
import pytest
import torch
from helpers import (
    encode,
    planted,
    random_model,
)
from sklearn.linear_model import LogisticRegression, Ridge

from cknseq.backends.compiled.backend import CompiledBackend
from cknseq.inference.scoring import responses
from cknseq.training import losses
from cknseq.training.head import fit_head

WORD, OTHER = "TGACGCAATC", "GGATTACCGT"
LOSSES = {name: one for name, one in vars(losses).items() if isinstance(one, losses.Loss)}


@pytest.mark.parametrize("name", LOSSES)
def test_the_derivatives_are_those_of_the_value(name, rng):
    loss, outputs, step = LOSSES[name], np.linspace(-9, 9, 50), 1e-5
    rest = (4 * rng.random(50, np.float32)).round() / 4, rng.random(50, np.float32)
    slope, curvature = (
        (one(outputs + step, *rest) - one(outputs - step, *rest)) / (2 * step)
        for one in (loss.value, loss.slope)
    )
    loss.compiled_slope(outputs, *rest, compiled := np.empty(50))
    in_torch = loss.slope(*map(torch.from_numpy, (outputs, *rest)))
    for ours in loss.slope(outputs, *rest), compiled, in_torch:
        np.testing.assert_allclose(ours, slope, rtol=1e-5, atol=1e-8)
    np.testing.assert_allclose(loss.curvature(outputs, *rest), curvature, rtol=1e-5, atol=1e-8)


@pytest.mark.parametrize("loss", [losses.LOGISTIC, losses.HUBER], ids=["logistic", "squared"])
def test_the_head_equals_scikit_learns_on_nystrom_features(loss, rng):
    model = random_model(filters=6, width=4, sigma=0.6, strands="forward")
    sequences = encode(planted(rng, 150, {"GATA": 1}, 12) + planted(rng, 150, {}, 12))
    pooled = torch.from_numpy(responses(model.to_weights(), sequences, CompiledBackend(1)))
    targets, weights = (torch.arange(300) < 150).float(), 2 * torch.rand(300)
    arrays = (one.numpy() for one in (pooled, targets, weights))
    head = fit_head(model.to_weights(), loss, *arrays, ridge=1e-3)
    features = (pooled[:, 0] @ model.first_layer.projection()).detach().double()
    data = features.numpy(), targets.numpy(), weights.numpy()
    if loss is losses.HUBER:  # No error here is large enough to count linearly.
        expected = Ridge(1e-3 * 300).fit(*data).predict(features)
    else:
        oracle = LogisticRegression(C=1 / (1e-3 * 300), tol=1e-10).fit(*data)
        expected = oracle.decision_function(features)
    np.testing.assert_allclose(pooled[:, 0].numpy() @ head[:-1] + head[-1], expected, atol=0.01)
