"""K-means on the unit sphere."""

import torch
from torch import Tensor
from torch.nn.functional import normalize


@torch.no_grad()
def spherical_kmeans(
    points: Tensor, clusters: int, iterations: int = 10, generator: torch.Generator | None = None
) -> Tensor:
    """Unit centres (clusters, d) with a large summed cosine to the rows of `points` (n, d).

    Zero rows are ignored. Where the points have too few directions, centres repeat.
    """
    points = normalize(points[points.norm(dim=1) > 0], dim=1)
    if not len(points):
        raise ValueError("spherical k-means needs at least one point that is not zero")
    starts = torch.randperm(len(points), generator=generator)[torch.arange(clusters) % len(points)]
    centres = points[starts]
    for _ in range(iterations):
        cosines, nearest = (points @ centres.T).max(dim=1)
        # Unlike index_add_, this sums in a fixed order on a GPU too.
        sums = torch.zeros_like(centres).index_put_((nearest,), points, accumulate=True)
        empty = (sums.norm(dim=1) == 0).nonzero()[:, 0]
        if len(empty):
            worst_served = cosines.argsort(stable=True)[torch.arange(len(empty)) % len(points)]
            sums[empty] = points[worst_served]
        centres = normalize(sums, dim=1)
    return centres
