"""CumSum."""

from smalti.onnx._builder import Builder, Value
from smalti.onnx._elements import I32, NUMBERS, expect
from smalti.onnx._errors import UnsupportedError
from smalti.onnx._folding import emit_iota, read_ints
from smalti.onnx._maps import Scalar, emit_map, narrow, widen
from smalti.onnx._ops.movement import with_axes, with_shape
from smalti.onnx._shapes import check_axis

# Each element sums a whole masked row, so the work grows with the square of the length.
_MAX_LENGTH = 2**15


def cum_sum(
    builder: Builder, x: Value, axis_input: Value, *, exclusive: int = 0, reverse: int = 0
) -> Value:
    expect(x.element, NUMBERS, "the input")
    (given,) = read_ints(builder, with_shape(builder, axis_input, (1,), "the axis"), "the axis")
    axis = check_axis(given, x.rank)
    if not builder.at_least(_MAX_LENGTH, x.shape[axis]):
        raise UnsupportedError(f"an axis of more than {_MAX_LENGTH} elements")
    precedes = ("sg" if reverse else "sl") + ("t" if exclusive else "e")

    def body(term: Scalar, place: Scalar, end: Scalar) -> Scalar:
        wide = widen(term, x.element)
        masked = wide.like(0).replaced_if(place.compare(precedes, end), wide)
        return narrow(masked.call("smalti.reduce add"), x.element)

    # One more loop runs over the terms of each sum.
    places, row = emit_iota(builder, x.shape[axis], I32), x.rank
    terms = [f"d{row if other == axis else other}" for other in range(x.rank)]
    reads = [(x, terms), (places, [f"d{row}"]), (places, [f"d{axis}"])]
    sizes = (*x.shape, x.shape[axis])
    sums = emit_map(builder, reads, x.element, sizes, body, [row], collapses=True)
    return with_axes(builder, sums, range(x.rank))
