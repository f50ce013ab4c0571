"""Constant tables whose rows are vectors, which a back end must pad as the code that reads them does."""

import numpy as np

from conformance.numbers import I64
from conformance.peepholes.drawing import Draw
from conformance.programs import Check, Program, launch_func

ROWS = 4


class Table:
    def __init__(self, draw: Draw) -> None:
        self.ty, self.length = draw.width(), draw.one_of([2, 3, 3, 3, 4, 5, 6, 7])
        self.rows = [[draw.random.randrange(1, 128) for _ in range(self.length)] for _ in range(ROWS)]

    def kernel(self, number: int) -> str:
        """Each thread reads the last element of its row."""
        row = f"vector<{self.length}x{self.ty}>"
        values = f"dense<{self.rows}> : vector<{ROWS}x{self.length}x{self.ty}>"
        widen = "arith.bitcast" if self.ty == I64 else "arith.extui"
        return f"""llvm.mlir.global internal constant @rows{number}({values}) : !llvm.array<{ROWS} x {row}>
            gpu.func @table{number}(%read: $read) kernel {{
            %number = arith.constant {number} : index
            %thread = gpu.thread_id x
            %which = arith.index_cast %thread : index to i32
            %start = llvm.mlir.addressof @rows{number} : !llvm.ptr
            %place = llvm.getelementptr %start[%which] : (!llvm.ptr, i32) -> !llvm.ptr, {row}
            %row = llvm.load %place : !llvm.ptr -> {row}
            %last = vector.extract %row[{self.length - 1}] : {self.ty} from {row}
            %wide = {widen} %last : {self.ty} to i64
            memref.store %wide, %read[%number, %thread] : $read
            gpu.return
            }}\n"""


def program_of(tables: list[Table]) -> Program:
    p = Program("tables", kernels="".join(table.kernel(number) for number, table in enumerate(tables)))
    p.buffers["read"] = (I64, np.zeros((len(tables), ROWS), np.uint64))
    for number, table in enumerate(tables):
        p.host += "gpu.launch_func " + launch_func(f"table{number}", "%read : $read", [ROWS])
        label, expected = f"rows of {table.length} {table.ty}", np.array(table.rows)[:, -1]
        p.checks.append(Check(label, "read", number, I64, expected, np.ones(ROWS, bool)))
    return p
