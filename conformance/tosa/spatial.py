"""The operations that combine or move elements by their positions."""

import itertools

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from conformance.tosa.cases import Array, Case, Cases, Constant, Shape, element_of


def small(dtype: str, *shape: int) -> Array:
    return np.random.default_rng(shape).integers(-9, 10, shape).astype(dtype)


def products() -> Cases:
    """Only integers have zero points other than 0."""
    for dtype, total, image_zero, weight_zero in (("f4", "f4", 0, 0), ("i1", "i4", 5, -3)):
        zeros = [Constant([image_zero], dtype), Constant([weight_zero], dtype)]
        image, weights, bias = small(dtype, 1, 7, 6, 3), small(dtype, 6, 3, 2, 3), small(total, 6)
        centred = image.astype(total) - image_zero
        accumulator = f"acc_type = {element_of(bias)}"

        padded = np.pad(centred, [(0, 0), (1, 1), (0, 2), (0, 0)])
        windows = sliding_window_view(padded, (3, 3), (1, 2))[:, ::2, ..., ::2]
        geometry = (
            f"pad = array<i64: 1, 1, 0, 2>, stride = array<i64: 2, 1>, dilation = array<i64: 1, 2>, {accumulator}"
        )
        sums = np.einsum("nyxcij,oijc->nyxo", windows, weights - weight_zero)
        yield Case("conv2d", [image, weights, bias, *zeros], sums + bias, geometry, 0)
        own_weights = small(dtype, 3, 2, 3, 2)
        sums = np.einsum("nyxcij,ijcm->nyxcm", windows, own_weights - weight_zero).reshape(sums.shape)
        yield Case("depthwise_conv2d", [image, own_weights, bias, *zeros], sums + bias, geometry, 0)

        for stride in (1, 2):
            spread = np.zeros((1, 6 * stride + 3, 5 * stride + 2, 6), total)
            for y, x in itertools.product(range(3), range(2)):
                terms = np.einsum("nyxc,oc->nyxo", centred, weights[:, y, x] - weight_zero)
                spread[:, y : y + 6 * stride + 1 : stride, x : x + 5 * stride + 1 : stride] += terms
            geometry = f"out_pad = array<i64: -1, 0, 0, -1>, stride = array<i64: {stride}, {stride}>, {accumulator}"
            yield Case("transpose_conv2d", [image, weights, bias, *zeros], spread[:, 1:, :-1] + bias, geometry, 0)

        left, right = small(dtype, 2, 3, 5), small(dtype, 2, 5, 4)
        yield Case("matmul", [left, right, *zeros], (left.astype(total) - image_zero) @ (right - weight_zero), "", 0)


def averages() -> Cases:
    """The padding is not counted."""
    image = small("f4", 1, 7, 6, 3)
    padded = np.pad(image, [(0, 0), (1, 1), (1, 0), (0, 0)], constant_values=np.nan)
    windows = sliding_window_view(padded, (3, 2), (1, 2))[:, ::2]
    geometry = "kernel = array<i64: 3, 2>, stride = array<i64: 2, 1>, pad = array<i64: 1, 1, 1, 0>, acc_type = f32"
    zero = Constant([0], "f4")
    yield Case("avg_pool2d", [image, zero, zero], np.nanmean(windows, (-1, -2)), geometry, 1e-6)


def resized(image: Array, axis: int, up: int, down: int, offset: int, is_linear: bool) -> Array:
    """Along one axis, with as much border as offset. A linear result is `up` times too large."""
    size = image.shape[axis]
    below, beyond = np.divmod(np.arange(offset, (size - 1) * up - offset + 1, down), up)
    if not is_linear:
        return image.take(below + (2 * beyond >= up), axis, mode="clip")
    weight = beyond.reshape(-1, *[1] * (3 - axis))
    blend = image.take(below, axis, mode="clip") * (up - weight) + image.take(below + 1, axis, mode="clip") * weight
    return np.asarray(blend)


def resizes() -> Cases:
    for dtype, is_linear, (up, down, offset) in itertools.product(("f4", "i1"), (False, True), ((2, 1, 0), (4, 2, -1))):
        image = small(dtype, 1, 4, 5, 2)
        result = resized(resized(image, 1, up, down, offset, is_linear), 2, up, down, offset, is_linear)
        if is_linear:
            result = (result / up**2).astype("f4") if dtype == "f4" else result.astype("i4")
        shapes = [Shape(up, down, up, down), Shape(offset, offset), Shape(-offset, -offset)]
        yield Case(
            "resize", [image, *shapes], result, f"mode = {'BILINEAR' if is_linear else 'NEAREST_NEIGHBOR'}", 1e-6
        )


def moves() -> Cases:
    x, updates = small("f4", 2, 5, 3), small("f4", 2, 3, 3)
    rows = np.array([[4, 0, 2], [1, 3, 0]], "i4")
    scattered = x.copy()
    np.put_along_axis(scattered, rows[..., None], updates, 1)
    yield Case("scatter", [x, rows, updates], scattered)
    yield Case("gather", [x, rows], np.take_along_axis(x, rows[..., None], 1))
    padded = np.pad(x, [(0, 1), (2, 0), (1, 1)], constant_values=7)
    yield Case("pad", [x, Shape(0, 1, 2, 0, 1, 1), Constant([7], "f4")], padded)
    yield Case("tile", [x, Shape(2, 1, 3)], np.tile(x, (2, 1, 3)))
    yield Case("reverse", [x], x[:, ::-1], "axis = 1 : i32")
    yield Case("slice", [x, Shape(1, 2, 0), Shape(1, 3, 2)], x[1:, 2:, :2])
    yield Case("transpose", [x], x.transpose(2, 0, 1), "perms = array<i32: 2, 0, 1>")
    yield Case("concat", [x, updates], np.concatenate([x, updates], 1), "axis = 1 : i32")
    yield Case("reshape", [x, Shape(6, -1)], x.reshape(6, 5))


FAMILIES = [products, averages, resizes, moves]
