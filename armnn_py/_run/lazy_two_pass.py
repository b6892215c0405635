"""Computes a Dask array a second time, for an operation whose parameters depend on all of it.

Otherwise the scheduler would hold every chunk until the parameters are known.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import dask.array
import numpy as np
from dask.base import clone_key, tokenize
from dask.graph_manipulation import bind
from dask.highlevelgraph import HighLevelGraph, MaterializedLayer
from dask.task_spec import Alias, Task

from .._inputs.arrays import as_array
from .._model.types import Array, Lazy, working_type

# A parallel sum may round differently each time. So a chunk's extremes may move by this fraction
# of its range, which is under one step of 16-bit codes, plus a few ULP. A larger change raises,
# whatever its cause, because the values could saturate.
_RELATIVE_TOLERANCE = 1e-5
_ULP_TOLERANCE = 4
_LAYER_NAME = "armnn_py-second-pass"


def _run_task(task: Task | Alias, keys: Sequence[Any], *values: object) -> object:
    return task(dict(zip(keys, values, strict=True)))


def _convert_to_tuple(node: object) -> object:
    """`bind` renames the dependencies of a task only if it is in Dask's older form, a tuple."""
    if not isinstance(node, Task | Alias):
        return node
    keys = list(node.dependencies)
    return partial(_run_task, node, keys), *keys


def _has_cluster_state(graph: HighLevelGraph) -> bool:
    """Whether it has futures or a peer-to-peer shuffle, which cannot be computed again."""
    keys = graph.get_all_external_keys()
    layers = (layer for layer in graph.layers.values() if isinstance(layer, MaterializedLayer))
    return any(
        type(node).__module__.startswith("distributed")
        or (isinstance(node, Task | Alias) and not node.dependencies <= keys)
        for layer in layers
        for node in layer.values()
    )


def _get_extremes(chunk: object) -> Array:
    """Of shape (1, ..., 1, 2)."""
    values = as_array(chunk, "x")
    extremes = [function.reduce(values, None) for function in (np.fmin, np.fmax)]
    return np.array(extremes, np.float64, ndmin=values.ndim + 1)


def _check_chunk(chunk: object, expected: Array) -> Array:
    values = as_array(chunk, "x")
    low, high = np.where(np.isfinite(expected), expected, 0).ravel()
    epsilon = np.finfo(working_type(values.dtype).dtype).eps
    tolerance = abs(_RELATIVE_TOLERANCE * high - _RELATIVE_TOLERANCE * low)
    tolerance += _ULP_TOLERANCE * epsilon * max(abs(low), abs(high))
    if not np.allclose(_get_extremes(values), expected, 0, tolerance, equal_nan=True):
        raise ValueError(
            "x is a Dask array that gave other values when it was computed a second time, "
            "so they do not fit the parameters from the first; pass x.persist()"
        )
    return values


def recompute_if_needed(source: Lazy, parameters: Sequence[Lazy]) -> Lazy:
    """`source`, computed again after those of `parameters` that depend on it."""
    if dask.array.array_expr_enabled():  # `bind` fails under query planning
        return source
    graph = source.dask
    dependents = [each for each in parameters if source.name in each.dask.layers]
    # Copying an earlier second pass would double the graph with each call in a chain.
    has_second_pass = any(name.startswith(_LAYER_NAME) for name in graph.layers)
    if not dependents or has_second_pass or _has_cluster_state(graph):
        return source
    layers = {
        name: {key: _convert_to_tuple(node) for key, node in layer.items()}
        if isinstance(layer, MaterializedLayer)
        else layer
        for name, layer in graph.layers.items()
    }
    template = dask.array.Array(
        HighLevelGraph(layers, graph.dependencies), source.name, source.chunks, source.dtype
    )
    axes = tuple(range(source.ndim))
    extremes = dask.array.blockwise(
        _get_extremes,
        (*axes, source.ndim),
        source,
        axes,
        adjust_chunks=dict.fromkeys(axes, 1),
        new_axes={source.ndim: 2},
        meta=np.empty((0,) * (source.ndim + 1)),
    )
    prerequisites = [*dependents, extremes]
    seed = tokenize(prerequisites)
    copy = bind(template, prerequisites, seed=seed)
    for name, layer in graph.layers.items():  # `bind` drops retries and resource restrictions
        if (cloned_layer := copy.dask.layers.get(clone_key(name, seed))) is not None:
            cloned_layer.annotations = layer.annotations
    checked: Lazy = dask.array.blockwise(
        _check_chunk,
        axes,
        *(copy, axes),
        *(extremes, (*axes, source.ndim)),
        align_arrays=False,
        adjust_chunks=dict(enumerate(source.chunks)),
        concatenate=True,
        meta=np.empty((0,) * source.ndim, source.dtype),
        token=_LAYER_NAME,
    )
    return checked
