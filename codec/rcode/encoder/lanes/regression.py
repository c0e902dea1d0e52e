"""Weighted least squares that picks its own terms. BLAS would round differently on each CPU."""

import numpy as np

from rcode.kernels.jit import kernel
from rcode.kernels.vector import full, load, store, total

WIDTH = 32  # a table's rows are a multiple of this long

_BATCH = 512  # points whose columns stay in cache together
_COLLINEAR = 1e-4  # of a term's own variance; less is rounding noise in float32 sums


def stepwise(
    table: np.ndarray, weights: np.ndarray, least_gain: float, most: int, positive: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Predict the table's last row from the others, taking the most useful row each time.

    Stop at `most` rows, or when none removes the fraction `least_gain` of the squared error.
    Return the rows in the order taken, and a coefficient for every row.
    """
    products = np.zeros((len(table), len(table)))
    order, coefficients = np.empty(most, np.int64), np.zeros(len(table) - 1)
    _add_products(table, weights, np.empty(_BATCH, np.float32), products)
    taken = _sweep(products, least_gain, positive, order, coefficients)
    return order[:taken], coefficients


def predict(table: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    prediction = np.zeros(table.shape[1], np.float32)
    for row in np.flatnonzero(coefficients):
        prediction += table[row] * np.float32(coefficients[row])
    return prediction


@kernel
def _add_products(
    table: np.ndarray, weights: np.ndarray, weighted: np.ndarray, products: np.ndarray
) -> None:
    rows, points = table.shape
    for first in range(0, points, _BATCH):
        count = min(_BATCH, points - first)
        for row in range(rows):
            for point in range(0, count, WIDTH):
                entries = load(table, row * points + first + point, WIDTH)
                store(weighted, point, entries * load(weights, first + point, WIDTH))
            for other in range(row + 1):
                sums = full(WIDTH, np.float32(0))
                for point in range(0, count, WIDTH):
                    entries = load(table, other * points + first + point, WIDTH)
                    sums += entries * load(weighted, point, WIDTH)
                products[row, other] += total(sums)
                products[other, row] = products[row, other]


@kernel
def _sweep(
    products: np.ndarray, least_gain: float, positive: bool, order: np.ndarray, result: np.ndarray
) -> int:
    """Gauss-Jordan elimination on the best pivot each time. `result` first holds their floors."""
    target, taken = len(products) - 1, 0
    for row in range(target):
        result[row] = products[row, row] * _COLLINEAR
    while taken < order.size:
        best, best_gain = -1, products[target, target] * least_gain
        for row in range(target):
            covariance = products[row, target]
            if products[row, row] > result[row] and (covariance > 0 or not positive):
                gain = covariance * covariance / products[row, row]
                if gain > best_gain:
                    best, best_gain = row, gain
        if best < 0:
            break
        for row in range(target + 1):
            if row != best:
                factor = products[row, best] / products[best, best]
                for column in range(target + 1):
                    products[row, column] -= factor * products[best, column]
        order[taken], result[best] = best, np.inf
        taken += 1
    for row in range(target):
        result[row] = products[row, target] / products[row, row] if result[row] == np.inf else 0
    return taken
