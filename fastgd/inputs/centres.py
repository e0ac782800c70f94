"""Place Gaussian bells on data."""

import numpy as np
from scipy.cluster.vq import kmeans, vq
from scipy.spatial.distance import cdist

_SAMPLE_PER_CENTRE = 200


def place_centres(X: np.ndarray, count: int, seed: int) -> tuple[np.ndarray, float]:
    """K-means centres from a k-means++ start, and a variance for bells on them."""
    generator = np.random.default_rng(seed)
    if len(X) > _SAMPLE_PER_CENTRE * count:
        X = X[generator.choice(len(X), _SAMPLE_PER_CENTRE * count, replace=False)]
    if len(np.unique(X, axis=0)) < count:
        raise ValueError(f"n_centers is {count}, but X has only {len(np.unique(X, axis=0))} distinct rows")
    middle = X.mean(axis=0, dtype=np.float64)
    unit = np.abs(X - middle).max() or 1.0
    points = (X - middle) / unit  # k-means stops at an absolute threshold

    chosen, distances = [], np.ones(len(points))
    for _ in range(count):
        chosen.append(points[generator.choice(len(points), p=distances / distances.sum())])
        latest = np.sum((points - chosen[-1]) ** 2, axis=1)
        distances = np.minimum(distances, latest) if len(chosen) > 1 else latest
    moved = kmeans(points, np.array(chosen))[0]
    centres = moved if len(moved) == count else np.array(chosen)  # k-means drops a centre that loses its points

    neighbours = np.sort(cdist(centres, centres, "sqeuclidean"), axis=1)[:, 1:3]
    reach = np.mean(vq(points, centres)[1] ** 2)
    variance = 2 * max(neighbours.mean() if count > 1 else 0.0, reach) or 1.0
    return centres * unit + middle, float(variance * unit**2)
