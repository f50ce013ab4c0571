"""A wave's atomic additions of one float to one address. Every order gives one sum, and a regrouping may not."""

import numpy as np

from conformance.numbers import F32, F64
from conformance.peepholes.drawing import Draw
from conformance.programs import Check, Program, launch_func

THREADS = 64


class Sum:
    def __init__(self, draw: Draw) -> None:
        self.ty = draw.one_of([F32, F32, F64])
        # From the first on, adding 1 changes nothing. The second is a denormal.
        coarse, tiny = 2.0 ** (self.ty.fraction + 1), 2.0 ** (-self.ty.bias - 3)
        self.start = draw.one_of([coarse, coarse - 9, -coarse, 0.0, 1.0, tiny])
        self.term = float(self.ty.round(draw.one_of([1.0, 1.0, 3.0, 0.1, -0.7, 0.0, tiny])))
        if draw.chance(0.2):
            self.start = self.term = tiny

    def total(self) -> float:
        total = self.start
        for _ in range(THREADS):
            total = float(self.ty.round(total + self.term))
        return total

    def kernel(self, number: int) -> str:
        ty = self.ty
        return f"""gpu.func @sum{number}(%total: $total{number}) kernel {{
            %first = arith.constant 0 : index
            %term = arith.constant {int(ty.encode([self.term])[0]):#x} : {ty}
            %before = memref.atomic_rmw addf %term, %total[%first, %first] : ({ty}, $total{number}) -> {ty}
            gpu.return
            }}\n"""


def program_of(sums: list[Sum]) -> Program:
    p = Program("sums", kernels="".join(it.kernel(number) for number, it in enumerate(sums)))
    for number, it in enumerate(sums):
        name = f"total{number}"
        p.buffers[name] = (it.ty, it.ty.encode([[it.start]]))
        p.host += "gpu.launch_func " + launch_func(f"sum{number}", f"%{name} : ${name}", [THREADS])
        label = f"{it.start} and {THREADS} times {it.term} in {it.ty}"
        p.checks.append(Check(label, name, 0, it.ty, np.array([it.total()]), np.ones(1, bool)))
    return p
