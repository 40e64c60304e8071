"""Compiled: copy one row of X into the workspace, and prefetch later rows.

Entry 0 of a row is the intercept's, and feature j is column j + 1. A reader returns the number of
entries, or 0 if the row is malformed.
"""

from typing import Any

import numpy as np

from kizami.online.estimators.compilation import inline, prefetch
from kizami.online.estimators.layout import Array, Matrix, Samples

CACHE_LINE_BYTES = 64
MAX_PREFETCHED_ENTRIES = 256  # the hardware prefetcher covers the rest of a longer row
# Prefetch distances in samples. Each stage reads what the previous stage has loaded.
INDPTR_DISTANCE, ROW_DISTANCE = 32, 7


@inline
def get_column(columns: Any, entry: int) -> Any:
    """Return the column of an entry. It is unsigned, so numba omits negative-index handling."""
    if columns is None:
        return np.uintp(entry)
    return np.uintp(columns[entry])


@inline
def get_later_index(order: Array, position: int, distance: int) -> Any:
    """Return the sample index `distance` positions ahead, or the last one."""
    return order[min(position + distance, len(order) - 1)]


@inline
def _prefetch_range(array: Array, start: int, stop: int) -> None:
    size = min(stop - start, MAX_PREFETCHED_ENTRIES) * array.itemsize
    for offset in range(0, size + CACHE_LINE_BYTES - 1, CACHE_LINE_BYTES):
        prefetch(array, start * array.itemsize + offset)


@inline
def read_dense_row(X: Matrix, index: int, values: Array, columns: None) -> int:
    """Read a dense row."""
    feature_count = len(values) - 1
    for i in range(feature_count):
        values[i + 1] = X.values[np.uintp(index * feature_count + i)]
    return len(values)


@inline
def read_sparse_row(X: Matrix, index: int, values: Array, columns: Array) -> int:
    """Read a CSR row."""
    start = X.indptr[index]
    count = X.indptr[index + 1] - start
    if not 0 <= count < len(values):
        return 0
    max_feature = np.uint32(0)
    for i in range(count):
        feature = np.uint32(X.indices[np.uintp(start + i)])
        values[i + 1], columns[i + 1] = X.values[np.uintp(start + i)], feature + 1
        max_feature = max(max_feature, feature)
    return int(count + 1) if max_feature < len(values) - 1 else 0


@inline
def prefetch_sample(samples: Samples, indptr: Any, order: Array, position: int, width: int) -> None:
    """Prefetch later samples. Otherwise, cache misses dominate a shuffled epoch."""
    X, index = samples.X, get_later_index(order, position, INDPTR_DISTANCE)
    prefetch(samples.y, index * samples.y.itemsize)
    later = get_later_index(order, position, ROW_DISTANCE)
    if indptr is None:
        _prefetch_range(X.values, later * (width - 1), (later + 1) * (width - 1))
    else:
        prefetch(indptr, index * indptr.itemsize)
        prefetch(indptr, (index + 1) * indptr.itemsize)
        _prefetch_range(X.values, indptr[later], indptr[later + 1])
        _prefetch_range(X.indices, indptr[later], indptr[later + 1])


@inline
def get_next_features(X: Matrix, order: Array, position: int, batch_columns: Any) -> Any:
    """Return the next sample's feature indices, or None if a step updates every column.

    numba can only specialize on that through the type of an argument: `batch_columns` is then None.
    """
    if batch_columns is None:
        return None
    index = get_later_index(order, position, 1)
    return X.indices[X.indptr[index] : X.indptr[index + 1]]


@inline
def prefetch_column(array: Array, features: Any, entry: int, row: int) -> None:
    """Prefetch `row` of a Fortran-ordered `array` in the column of `features[entry]`.

    The processor drops prefetches in a long burst, so those for the statistics, which take two
    for each column, are spread over a loop on the current sample.
    """
    if features is not None and entry < len(features):
        column = np.intp(features[np.uintp(entry)]) + 1
        prefetch(array, column * array.strides[-1] + row * array.itemsize)


@inline
def find_or_append(column: int, columns: Array, count: int, entry_by_column: Array) -> int:
    """Return the entry of `column` in `columns[:count]`, appending it at `count` if absent.

    `entry_by_column` needs no initialization, because each value is verified before use.
    """
    entry: int = entry_by_column[column]
    if entry < count and columns[entry] == column:
        return entry
    entry_by_column[column], columns[count] = count, column
    return count
