"""Orders of axes, and boxes within arrays."""

from .types import Array, Shape

type Box = tuple[slice, ...]  # a slice for each axis, with its start and its stop
type Order = tuple[int, ...]  # axes from the outermost in memory to the innermost


def permute[T](items: tuple[T, ...], order: Order) -> tuple[T, ...]:
    """Leaves any further axis, such as that of min and max, last."""
    return (*[items[axis] for axis in order], *items[len(order) :])


def replaced[T](items: tuple[T, ...], axis: int, item: T) -> tuple[T, ...]:
    return (*items[:axis], item, *items[axis + 1 :])


def without[T](items: tuple[T, ...], axis: int | None) -> tuple[T, ...]:
    return items if axis is None else (*items[:axis], *items[axis + 1 :])


def inverse(order: Order) -> Order:
    return tuple(sorted(range(len(order)), key=order.__getitem__))


def transpose(array: Array, order: Order) -> Array:
    return array.transpose(permute(tuple(range(array.ndim)), order))


def box_shape(box: Box) -> Shape:
    return tuple(cut.stop - cut.start for cut in box)


def inside(array: Array, box: Box) -> Array:
    """A view, even of an array with no axes."""
    return array[box] if box else array[...]
