import numpy as np
import pytest
import torch
from helpers import encode, planted, random_dna, reverse_complement
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score
from torch.nn.functional import binary_cross_entropy_with_logits, normalize

import cknseq
from cknseq.fused.backend import Backend
from cknseq.model.network import Model
from cknseq.model.scoring import responses
from cknseq.options import TrainingOptions
from cknseq.training.adam import Adam
from cknseq.training.head import fit_head
from cknseq.training.inputs import read_examples
from cknseq.training.learner import Learner, Targets
from cknseq.training.metrics import Ranking
from cknseq.training.recipe import Recipe
from cknseq.training.sampling import TaskSampler
from cknseq.training.splitting import split_tasks

WORDS = {"TGACGCAATC": 1.0}


def new_model(**options):
    return Model(TrainingOptions(**options).architecture, ["task"])


def test_metrics_equal_scikit_learns_with_ties(rng):
    positives, negatives = rng.normal(1, 1, 70).round(), rng.normal(0, 1, 200).round()
    labels, scores = np.arange(270) < 70, np.r_[positives, negatives]
    ranking = Ranking.of(positives, negatives)
    assert ranking.auroc == pytest.approx(roc_auc_score(labels, scores))
    assert ranking.auprc == pytest.approx(average_precision_score(labels, scores))


def test_adam_equals_torchs(rng):
    ours, theirs = torch.ones(5), torch.ones(5, requires_grad=True)
    adam, oracle = Adam([ours], [2.0]), torch.optim.Adam([theirs], 0.2, (0.9, 0.98), eps=1e-12)
    for gradient in torch.randn(20, 5):
        theirs.grad = gradient.clone()
        adam.step([gradient], 0.1)
        oracle.step()
    torch.testing.assert_close(ours, theirs.detach())


def test_head_equals_logistic_regression_on_nystrom_features(rng):
    model = new_model(filters=6, width=4, sigma=0.6, strands="forward")
    sequences = encode(planted(rng, 150, {"GATA": 1}, 12) + planted(rng, 150, {}, 12))
    pooled, labels = (
        responses(model, sequences, Backend("fused", "cpu", 1)),
        torch.arange(300) < 150,
    )
    fit_head(model, slice(1), pooled, labels.float(), ridge=1e-3)
    features = (pooled[:, 0] @ model.first_layer.projection()).detach().double()
    oracle = LogisticRegression(C=1 / (1e-3 * 300), tol=1e-10).fit(features, labels)
    logits = model.logits(pooled[:, 0]).detach()[:, 0]
    np.testing.assert_allclose(logits, oracle.decision_function(features), atol=0.01)


@pytest.mark.parametrize("kernel", ["exponential", "arc-cosine"])
@pytest.mark.parametrize("strands", ["max", "mean", "forward"])
@pytest.mark.parametrize("count", [1, 3])
def test_closed_form_gradient_equals_autograds(kernel, strands, count, rng):
    options = TrainingOptions(filters=5, width=4, sigma=0.5, kernel=kernel, strands=strands)
    model = Model(options.architecture, "abc"[:count]).double()
    layer, labels = model.first_layer, torch.tensor([1.0, 0.0] * 4).double()
    tasks, weights, priors = torch.arange(8) % count, *torch.rand(2, 8).double()
    ridges = torch.tensor([0.3, 0.1, 0.6][:count]).double()
    batch = model.strands_of(encode([random_dna(rng, 20) for _ in range(8)]))
    pooler = Backend("reference", "cpu", 1).prepare(batch, 4)
    recipes = [Recipe(1, ridge, 0, 1) for ridge in ridges.tolist()]
    learner = Learner(model, recipes, recipes[0], torch.rand(9, 5))
    pooled = pooler(layer, 0, len(batch))
    with torch.no_grad():
        _, ours = learner.gradient(pooled, Targets(labels, tasks, weights, priors))

    weight, bias = (tensor.clone().requires_grad_() for tensor in learner.parameters[1:])
    words = encode(["".join("ACGT"[i >> s & 3] for s in (0, 2, 4, 6)) for i in range(256)])
    background = Backend("reference", "cpu", 1).prepare(words, 4)(layer, 0, 256).mean(0)
    heads = weight / background if kernel == "exponential" else weight
    scores = model.combine_strands((pooler(layer, 0, len(batch)) @ heads.T).view(8, -1, count))
    logits = (scores + bias - weight.sum(1))[range(8), tasks] + priors
    anchors = normalize(layer.anchors.flatten(1))
    norms = (heads @ layer.kernel(anchors @ anchors.T) @ heads.T).diag()
    loss = binary_cross_entropy_with_logits(logits, labels, weights) + (ridges / 2 * norms).mean()
    theirs = torch.autograd.grad(loss, (layer.anchors, weight, bias))
    torch.testing.assert_close(tuple(ours), (theirs[0].flatten(1), *theirs[1:]))


def test_every_epoch_has_each_positive_once_and_new_shuffles(rng):
    strings = planted(rng, 30, {})
    sampler = TaskSampler(read_examples(strings, None), Recipe(1, 0, 0, 1), rng, 12, 1)
    drawn = [text for pairs in (20, 25, 45) for text in sampler.draw(pairs).sequences.strings()]
    for epoch in range(3):
        assert sorted(drawn[60 * epoch : 60 * epoch + 60 : 2]) == sorted(strings)
    assert len(set(drawn[1::2]) - set(strings)) == 90
    assert [sorted(text) for text in drawn[::2]] == [sorted(text) for text in drawn[1::2]]


def test_the_split_never_parts_a_sequence_from_its_reverse_complement(rng):
    strings = planted(rng, 100, {})
    examples = read_examples(strings + [reverse_complement(text) for text in strings], None)
    (split,) = split_tasks([examples], 0.2, rng)
    training, held_out = split.training, split.held_out
    held = set(held_out.positives.sequences.strings())
    assert (len(training.positives), len(held)) == (160, 40)
    assert held == {reverse_complement(text) for text in held}


@pytest.mark.parametrize(
    "options",
    [{}, {"strands": "mean"}, {"strands": "forward"}, {"backend": "reference"}],
    ids=str,
)
def test_training_learns_a_planted_motif(options, rng, device):
    model = cknseq.train(planted(rng, 200, WORDS, 40), filters=16, device=device, **options)
    result = cknseq.evaluate(model, planted(rng, 200, WORDS, 40), "shuffle", device="cpu")
    assert result["tasks"]["task"]["auroc"] > 0.97


def test_kmeans_filters_suffice_when_many_and_supervision_when_few(rng, device):
    train, test = planted(rng, 500, WORDS, 100), planted(rng, 500, WORDS, 100)

    def auroc(**options):
        model = cknseq.train(train, device=device, **options)
        return cknseq.evaluate(model, test, "shuffle")["tasks"]["task"]["auroc"]

    assert auroc(unsupervised=True) > 0.95
    assert auroc(unsupervised=True, filters=4) < 0.97
    assert auroc(filters=4) > 0.99


def test_given_negatives_decide_what_is_learnt(rng):
    common, own = "TGACGCAATC", "GGATTACCGT"
    positives, negatives = planted(rng, 200, {common: 1, own: 1}), planted(rng, 300, {common: 1})
    model = cknseq.train(positives, negatives, filters=32)
    only_common, only_own = (cknseq.predict(model, planted(rng, 50, {w: 1})) for w in (common, own))
    assert only_common["task"].median() < 0 < only_own["task"].median()


def test_held_out_score_is_at_chance_without_a_signal(rng):
    model = cknseq.train(planted(rng, 400, {}) * 2, holdout=0.5)
    assert 0.4 < cknseq.info(model)["data"]["task"]["held_out"]["auroc"] < 0.6


def test_training_repeats_bit_for_bit(rng, device):
    strings = planted(rng, 100, WORDS)
    first, second, other = (cknseq.train(strings, seed=seed, device=device) for seed in (1, 1, 2))
    torch.testing.assert_close(first.state_dict(), second.state_dict(), rtol=0, atol=0)
    assert not torch.equal(first.head.weight, other.head.weight)


def test_real_peaks(real_data):
    folder = real_data / "encode"
    model = cknseq.train(next(folder.glob("ELK1*_AC.seq.gz")), top=500)
    (result,) = cknseq.evaluate(model, next(folder.glob("ELK1*_B.seq.gz")))["tasks"].values()
    assert result["auroc"] > 0.948  # DeepBind's published figure.
