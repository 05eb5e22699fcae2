import numpy as np
from helpers import random_model
from scipy.optimize import minimize

from cknseq.preimages.single_layer import embedded_preimages, preimages


def test_the_preimage_of_a_matrix_is_that_matrix(rng):
    matrices = rng.dirichlet(np.full(4, 0.5), (5, 9))
    np.testing.assert_allclose(preimages(7 * matrices), matrices, atol=1e-3)


def test_no_general_solver_finds_a_nearer_preimage(rng):
    anchors = rng.normal(0.2, 1, (4, 5, 4))
    for anchor, ours in zip(anchors, preimages(anchors), strict=True):

        def distance(y, z=anchor):
            return -(y @ z.ravel()) / np.linalg.norm(y)

        rows_sum_to_one = {"type": "eq", "fun": lambda y: y.reshape(5, 4).sum(1) - 1}
        theirs = minimize(
            distance, np.full(20, 0.25), bounds=[(0, 1)] * 20, constraints=rows_sum_to_one
        )
        assert ours.min() >= 0
        np.testing.assert_allclose(ours.sum(1), 1)
        assert distance(ours.ravel()) <= theirs.fun + 1e-6


def test_under_an_embedding_the_ascent_nears_the_matrix_that_made_the_anchor(rng):
    model = random_model(alphabet="protein", width=4, filters=6).to_weights()
    matrices = rng.dirichlet(np.full(20, 0.1), (6, 4))
    model.anchors[0][:] = model.embedding.T @ matrices.mT

    def cosines(found):
        images = model.embedding.T @ found.mT
        return (images * model.unit_anchors()).sum((1, 2)) / np.linalg.norm(images, axis=(1, 2))

    assert cosines(embedded_preimages(model)).min() > 0.995
    assert cosines(preimages(model.letter_products().mT)).min() < 0.99
