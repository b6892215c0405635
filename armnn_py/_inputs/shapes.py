"""Which elements a scale, zero point or range belongs to. The shape says so; nothing is guessed."""

from .._model.operation import SHARED
from .._model.types import Shape


def blocks_along(axes: Shape | None, rank: int, sizes: Shape = ()) -> Shape:
    """The blocks of parameters that vary along `axes`; with a size for each, along every axis."""
    if axes is None:
        return ()
    blocks = [1 if sizes else SHARED] * rank
    for position, axis in enumerate(axes):
        blocks[axis] = sizes[position] if sizes else 1
    return tuple(blocks)


def blocks_of(parameter_shape: Shape) -> Shape:
    """The blocks of parameters that have the data's rank, with length 1 where they are shared."""
    return tuple([SHARED if extent == 1 else 1 for extent in parameter_shape])


def compact_shape(shape: Shape, axes: Shape, axis_name: str) -> Shape:
    """The lengths of `axes`, in the data's order."""
    as_given = tuple([shape[axis] for axis in axes])
    if len(axes) < 2 or list(axes) == sorted(axes):
        return as_given
    compact = tuple([shape[axis] for axis in sorted(axes)])
    if compact == as_given:
        raise ValueError(
            f"{axis_name} is {axes}, which leaves the order of the compact form in doubt; sort it"
        )
    return compact


def _broadcasts_to(found: Shape, full: Shape) -> bool:
    if len(found) != len(full):
        return False
    for axis, extent in enumerate(found):  # noqa: SIM110 - all() takes three times as long
        if extent != 1 and extent != full[axis]:
            return False
    return True


def full_shape(
    name: str, found: Shape, shape: Shape, axes: Shape | None, axis_name: str, pair: Shape = ()
) -> Shape:
    """The parameters' shape with the data's rank, given that or the compact form."""
    full = shape
    if axes is not None:
        full = tuple([extent if axis in axes else 1 for axis, extent in enumerate(shape)])
        if len(found) == len(axes) and found == compact_shape(shape, axes, axis_name):
            return full
    if _broadcasts_to(found, full):
        return found
    problem = f"{name} has shape {found + pair}, which does not fit data of shape {shape}"
    if axes is None:
        raise ValueError(
            f"{problem}; give it the data's rank, with length 1 where it is shared, "
            f"or pass {axis_name}= for the compact form where the call takes one"
            + (", and block_size= too for blocks" if axis_name == "axis" else "")
        )
    forms = dict.fromkeys([(*(shape[axis] for axis in sorted(axes)), *pair), full + pair])
    raise ValueError(
        f"{problem}; for that {axis_name} it must have shape {' or '.join(map(str, forms))}"
    )
