"""Laying samples out in two dimensions, so that those that look alike lie close."""

import warnings

import numpy as np

from mfcli.linalg.gram import singular_pairs
from mfcli.spectrum.spectrum import with_fixed_signs

DIMENSIONS = 50
"""How many leading courses stand for a sample."""
_LANDMARKS = 1500  # the methods' time grows with the square of this or faster
_FEWEST_POINTS = 6
_MOST_NEIGHBOURS = 64


def lay_out(courses: np.ndarray, method: str, seed: int) -> np.ndarray:
    """(samples, 2) coordinates by "pca", "isomap" or "tsne"."""
    points = courses - courses.mean(axis=0)
    points = np.pad(points, ((0, 0), (0, max(0, 2 - points.shape[1]))))
    unit = np.abs(points).max() or 1
    points /= unit
    landmarks = _landmarks(points)
    if method == "pca" or len(landmarks) < _FEWEST_POINTS:
        return with_fixed_signs(points @ singular_pairs(points.T @ points)[1][:, :2]) * unit

    from sklearn.neighbors import KNeighborsRegressor
    from threadpoolctl import threadpool_limits

    # scikit-learn's OpenMP threads add up in any order. Its warning of a graph in pieces, which it
    # then joins, is no news for a clip with cuts.
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        placed = _isomap(landmarks) * unit if method == "isomap" else _tsne(landmarks, seed)
        between = KNeighborsRegressor(3, weights="distance").fit(landmarks, placed)
        return with_fixed_signs(between.predict(points))


def _landmarks(points: np.ndarray) -> np.ndarray:
    """Evenly spread points with no repeats, which would take up each other's neighbours."""
    distinct = np.sort(np.unique(points.round(5), axis=0, return_index=True)[1])
    chosen = np.linspace(0, len(distinct) - 1, min(len(distinct), _LANDMARKS))
    return points[distinct[chosen.round().astype(int)]]


def _isomap(points: np.ndarray) -> np.ndarray:
    from sklearn.manifold import Isomap

    return Isomap(n_neighbors=_neighbours(points), eigen_solver="dense").fit_transform(points)


def _neighbours(points: np.ndarray) -> int:
    """The fewest that close a loop, if there is one: any more would cut across it."""
    from scipy.sparse.csgraph import connected_components
    from sklearn.neighbors import kneighbors_graph

    count = len(points)
    # A loop is still in one piece without its middle stretch.
    ends = np.flatnonzero(np.abs(np.arange(count) - count // 2) > count / 10)
    most = min(_MOST_NEIGHBOURS, count - 1)
    neighbours = 2
    while neighbours < most:
        graph = kneighbors_graph(points, neighbours)
        if connected_components(graph)[0] == 1:
            if connected_components(graph[ends][:, ends])[0] == 1:
                return neighbours
            most = min(most, 2 * neighbours)
        neighbours += 1 + neighbours // 4
    return most


def _tsne(points: np.ndarray, seed: int) -> np.ndarray:
    from sklearn.manifold import TSNE

    perplexity = min(30, (len(points) - 1) / 3)
    return TSNE(perplexity=perplexity, max_iter=500, random_state=seed).fit_transform(points)
