"""DᵀWD for the indicators D of all the levels of some categorical terms, kept sparse."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy  # its submodules load on first use

from ..kernels.crossings import Links, join_sets

Pair = tuple[int, int]


def links_of(csr: Any) -> Links:
    return Links(csr.indptr, csr.indices, csr.data)


class Crossings:
    """The weight of each level, and of each pair of levels of two terms.

    The levels of all terms are numbered together. The last term is the constant, whose one level every row has.
    """

    def __init__(self, sizes: Sequence[int], weights: np.ndarray, pairs: dict[Pair, Any]) -> None:
        """`pairs[a, b]`, for a < b, is a sparse matrix with a row for each level of a."""
        self.sizes, self.constant = [*sizes, 1], len(sizes)
        self._firsts = np.cumsum([0, *self.sizes]).tolist()
        self.weights, self._pairs = weights, pairs
        self._sets: dict[Pair, tuple[np.ndarray, np.ndarray]] = {}

    def of(self, term: int) -> slice:
        return slice(self._firsts[term], self._firsts[term + 1])

    def levels(self, terms: Sequence[int]) -> np.ndarray:
        return np.concatenate([np.empty(0, int), *(np.arange(*self._firsts[t : t + 2]) for t in terms)])

    def _between(self, a: int, b: int) -> Any:
        if a == b:
            return scipy.sparse.diags_array(self.weights[self.of(a)], format="csr")
        if a > b:
            return self._between(b, a).T
        return scipy.sparse.csr_array(self.weights[self.of(a), None]) if b == self.constant else self._pairs[a, b]

    def block(self, rows: Sequence[int], columns: Sequence[int]) -> Any:
        """The sparse part of DᵀWD between the levels of these terms."""
        if len(rows) == len(columns) == 1:
            return self._between(rows[0], columns[0])
        return scipy.sparse.block_array([[self._between(a, b) for b in columns] for a in rows], format="csr")

    def dense_block(self, terms: Sequence[int]) -> np.ndarray:
        edges = np.cumsum([0, *(self.sizes[term] for term in terms)])
        spans = dict(zip(terms, itertools.starmap(slice, itertools.pairwise(edges)), strict=True))
        matrix = np.diag(self.weights[self.levels(terms)])
        for a, b in itertools.combinations(terms, 2):
            matrix[spans[a], spans[b]] = part = self._between(a, b).toarray()
            matrix[spans[b], spans[a]] = part.T
        return matrix

    def connected_sets(self, a: int, b: int) -> tuple[np.ndarray, np.ndarray]:
        """A label for each level of either term. Rows link their two levels, and linked levels share a label."""
        if (self.sizes[a], b) < (self.sizes[b], a):
            return self.connected_sets(b, a)[::-1]
        if (a, b) not in self._sets:
            links, second = self._between(a, b).tocsr(), np.arange(self.sizes[b])
            join_sets(links_of(links), second)
            first = np.arange(self.sizes[a]) + len(second)  # a level without rows is a set by itself
            has_rows = np.diff(links.indptr) > 0
            first[has_rows] = second[links.indices[links.indptr[:-1][has_rows]]]
            is_used = np.bincount(np.concatenate([first, second])) > 0
            labels = np.cumsum(is_used) - 1
            self._sets[a, b] = labels[first], labels[second]
        return self._sets[a, b]

    def _shared(self, term: int, earlier: Sequence[int]) -> int:
        """How many directions among a term's effects one or two earlier terms can offset, each by itself."""
        present = self.weights[self.of(term)] > 0
        sets = [np.unique(self.connected_sets(other, term)[1][present], return_inverse=True)[1] for other in earlier]
        counts = [int(own.max()) + 1 for own in sets]
        shared = max(counts, default=0)
        for (first, n_first), (second, n_second) in itertools.combinations(zip(sets, counts, strict=True), 2):
            graph = scipy.sparse.coo_array((np.ones(len(first)), (first, n_first + second)), (n_first + n_second,) * 2)
            n_common = scipy.sparse.csgraph.connected_components(graph, directed=False)[0]
            shared = max(shared, n_first + n_second - n_common)
        return shared

    def rank(self, terms: Sequence[int]) -> int:
        """Exact for two terms. With more, it may miss a dependency that no pair of them shows."""
        terms = sorted(terms, key=lambda term: -self.sizes[term])
        return sum(
            int(np.count_nonzero(self.weights[self.of(term)])) - self._shared(term, terms[:i])
            for i, term in enumerate(terms)
        )

    def idle_directions(self, terms: Sequence[int]) -> Any:
        """Sparse columns of effects that change no row: one term's rise and another's fall over a connected set."""
        n_levels, blocks = len(self.weights), []
        for a, b in itertools.combinations(terms, 2):
            labels = np.concatenate(self.connected_sets(a, b))
            signs = np.repeat([1.0, -1.0], [self.sizes[a], self.sizes[b]])
            blocks.append(scipy.sparse.csc_array((signs, (self.levels([a, b]), labels)), (n_levels, labels.max() + 1)))
        empty = np.flatnonzero(self.weights == 0)
        blocks.append(scipy.sparse.eye_array(n_levels, format="csc")[:, empty])
        return scipy.sparse.hstack(blocks, format="csc")
