"""What a parameter's type requires of an array: its elements, its shape and its strides."""

from dataclasses import dataclass
from typing import Any

from gpu_opt._arrays import Array, dense_strides
from gpu_opt._elements import Element, Unfit


@dataclass(frozen=True)
class Layout:
    """A memref's type. Numbers count elements, and one that only a launch gives is `None`.

    A pointer and an unranked memref have no `sizes`, and take any shape.
    """

    element: Element
    sizes: tuple[int | None, ...] | None = None
    # `None` for the default layout, which is row-major without gaps.
    strides: tuple[int | None, ...] | None = None
    offset: int = 0

    @staticmethod
    def of(ty: str, memref: dict[str, Any], index_size: int | None) -> "Layout":
        element = Element.of(memref["element_type"], memref.get("element_size"), index_size)
        strides = tuple(memref["strides"]) if "strided<" in ty or "affine_map<" in ty else None
        return Layout(element, tuple(memref["sizes"]), strides, memref.get("offset") or 0)

    def rank(self, array: Array) -> int:
        return len(array.shape) - len(self.element.lanes)

    def element_size(self, array: Array) -> int:
        return dense_strides((1, *self.element.lanes), array.itemsize)[0]

    def check(self, array: Array) -> None:
        self.element.check(array.dtype, array.itemsize)
        wanted = (*((None,) * self.rank(array) if self.sizes is None else self.sizes), *self.element.lanes)
        shown = "(" + ", ".join("any" if size is None else str(size) for size in wanted) + ")"
        if len(wanted) != len(array.shape):
            raise Unfit(f"its rank is {len(array.shape)}, with shape {array.shape}, and must be {len(wanted)}")
        if any(size not in (None, actual) for size, actual in zip(wanted, array.shape, strict=True)):
            raise Unfit(f"its shape is {array.shape}, and must be {shown}")

    def tight_strides(self, array: Array) -> tuple[int, ...]:
        """The strides, in bytes, of the smallest copy of `array` that the type allows."""
        if self.strides is None:
            return dense_strides(array.shape, array.itemsize)
        sizes = [max(size, 1) for size in array.shape[: len(self.strides)]]
        extent = 1 + sum((size - 1) * abs(stride or 0) for size, stride in zip(sizes, self.strides, strict=True))
        strides = []
        for size, stride in zip(reversed(sizes), reversed(self.strides), strict=True):
            strides.append(extent if stride is None else stride)
            extent *= size if stride is None else 1
        outer = tuple(stride * self.element_size(array) for stride in reversed(strides))
        return outer + dense_strides(self.element.lanes, array.itemsize)

    def own_strides(self, array: Array) -> tuple[int, ...] | None:
        """The strides with which a kernel can use `array` where it is, if the type allows that."""
        is_free = [stride is None for stride in self.strides or ()]
        strides = []
        for axis, tight in enumerate(self.tight_strides(array)):
            actual = array.strides[axis]
            if array.shape[axis] == 1 or 0 in array.shape or actual == tight:
                strides.append(tight)
            elif axis < len(is_free) and is_free[axis] and actual % self.element_size(array) == 0:
                strides.append(actual)
            else:
                return None
        return tuple(strides) if array.address % array.itemsize == 0 else None
