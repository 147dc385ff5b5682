"""Superpixels, and the minimum cut that divides them into a figure and its ground. All on the CPU."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph

from aia_core.ops.arrays import Bytes, Floats, Indices

_UNITS = 64  # The flow solver takes whole numbers.


@dataclass(frozen=True)
class Superpixels:
    """
    Attributes:
        labels: (H, W), each pixel's superpixel.
        borders: (N, N), the cost of parting two neighbours.
    """

    labels: Indices
    borders: sparse.csr_matrix

    def sums(self, values: Floats) -> Floats:
        """(N,) from (H, W)."""
        return np.bincount(self.labels.ravel(), values.ravel(), self.borders.shape[0]).astype(np.float64)

    def cut(self, gain: Floats) -> NDArray[np.bool_]:
        """(H, W): the figure that has the most `gain` (H, W) inside it, less the cost of its outline."""
        gains, count = (self.sums(gain) * _UNITS).astype(np.int32), self.borders.shape[0]
        source, sink, nodes, pairs = count, count + 1, np.arange(count), self.borders.tocoo()
        starts = np.concatenate([pairs.row, np.where(gains > 0, source, nodes)])
        ends = np.concatenate([pairs.col, np.where(gains > 0, nodes, sink)])
        graph = sparse.csr_matrix((np.concatenate([pairs.data, np.abs(gains)]), (starts, ends)), (count + 2,) * 2)
        spare = (graph - csgraph.maximum_flow(graph, source, sink).flow) > 0
        figure = np.zeros(count + 2, bool)
        figure[csgraph.breadth_first_order(spare, source, return_predecessors=False)] = True
        return figure[self.labels]


def superpixels(picture: Bytes, cost: Floats, spacing: int) -> Superpixels:
    """A watershed of `picture` (H, W, 3) from a grid of seeds. An outline pays `cost` (H, W) for each pixel's length.

    Each seed is the costliest pixel of its cell, which keeps it off the edges.
    """
    rows, columns = (side // spacing for side in cost.shape)
    cells = cost[: rows * spacing, : columns * spacing].reshape(rows, spacing, columns, spacing).swapaxes(1, 2)
    down, across = np.divmod(cells.reshape(rows, columns, -1).argmax(2), spacing)
    row, column = np.indices((rows, columns))
    markers = np.zeros(np.add(cost.shape, 2), np.int32)
    markers[row * spacing + down + 1, column * spacing + across + 1] = row * columns + column + 1
    padded = cv2.copyMakeBorder(picture, 1, 1, 1, 1, cv2.BORDER_REPLICATE)
    flooded = cv2.watershed(padded, markers)[1:-1, 1:-1]
    # The watershed leaves lines between its basins, which a neighbour takes.
    labels = (np.where(flooded > 0, flooded, cv2.dilate(flooded.astype(np.float32), None)) - 1).clip(0).astype(np.int32)
    firsts, seconds, costs = [], [], []
    for one, other in ((np.s_[:-1], np.s_[1:]), (np.s_[:, :-1], np.s_[:, 1:])):
        parted = labels[one] != labels[other]
        firsts.append(labels[one][parted])
        seconds.append(labels[other][parted])
        costs.append(np.minimum(cost[one][parted], cost[other][parted]))
    lengths = (np.concatenate(costs) * _UNITS).astype(np.int32)
    borders = sparse.csr_matrix((lengths, (np.concatenate(firsts), np.concatenate(seconds))), (rows * columns,) * 2)
    return Superpixels(labels, borders + borders.T)
