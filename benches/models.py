"""Measures the tensor compiler: models.py GPU_OPT. Run it through `scripts/bench models`."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TOKENS, HEADS, WIDTH = 1024, 16, 1024


def tensor(*sizes: int, element: str = "f32") -> str:
    return f"tensor<{'x'.join([*map(str, sizes), element])}>"


class Function:
    """The text of a function on tensors. A value is its name and its type."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.parameters: list[str] = []

    def argument(self, ty: str) -> tuple[str, str]:
        self.parameters.append(f"%a{len(self.parameters)}: {ty}")
        return f"%a{len(self.parameters) - 1}", ty

    def let(self, operation: str, ty: str) -> tuple[str, str]:
        self.lines.append(f"%v{len(self.lines)} = {operation}")
        return f"%v{len(self.lines) - 1}", ty

    def generic(self, formula: str, inputs: list[tuple[str, str]], ty: str, body: str) -> tuple[str, str]:
        """`formula` is as for `einsum`. `body` makes `%new` of `%x0`, `%x1`, … and `%old`, which starts at 0."""
        operands, result = formula.split("->")
        loops = list(dict.fromkeys(result + operands.replace(",", "")))
        maps = ", ".join(
            f"affine_map<({', '.join(loops)}) -> ({', '.join(it)})>" for it in [*operands.split(","), result]
        )
        kinds = ", ".join('"parallel"' if loop in result else '"reduction"' for loop in loops)
        element = ty.rsplit("x", 1)[1][:-1]
        zeros, _ = self.let(f"arith.constant dense<{'0' if element[0] == 'i' else '0.0'}> : {ty}", ty)
        names, types = (", ".join(it) for it in zip(*inputs, strict=True))
        arguments = ", ".join(f"%x{number}: {own.rsplit('x', 1)[1][:-1]}" for number, (_, own) in enumerate(inputs))
        traits = f"{{indexing_maps = [{maps}], iterator_types = [{kinds}]}}"
        region = f"{{\n^body({arguments}, %old: {element}):\n{body}\nlinalg.yield %new : {element}\n}}"
        return self.let(f"linalg.generic {traits} ins({names} : {types}) outs({zeros} : {ty}) {region} -> {ty}", ty)

    def product(self, formula: str, left: tuple[str, str], right: tuple[str, str], ty: str) -> tuple[str, str]:
        narrow, wide = (it.rsplit("x", 1)[1][:-1] for it in (left[1], ty))
        kind, extend = ("i", "extsi") if wide[0] == "i" else ("f", "extf")
        factors = ["%x0", "%x1"] if narrow == wide else ["%y0", "%y1"]
        body = "" if narrow == wide else "".join(f"%y{n} = arith.{extend} %x{n} : {narrow} to {wide}\n" for n in (0, 1))
        body += f"%term = arith.mul{kind} {', '.join(factors)} : {wide}\n%new = arith.add{kind} %old, %term : {wide}"
        return self.generic(formula, [left, right], ty, body)

    def softmax(self, x: tuple[str, str], axis: int) -> tuple[str, str]:
        return self.let(f"linalg.softmax dimension({axis}) ins({x[0]} : {x[1]}) outs({x[0]} : {x[1]}) -> {x[1]}", x[1])

    def text(self, result: tuple[str, str]) -> str:
        head = f"func.func @main({', '.join(self.parameters)}) -> {result[1]} {{"
        return "\n".join([head, *self.lines, f"return {result[0]} : {result[1]}", "}\n"])


def transformer(layers: int) -> str:
    function = Function()
    rows, heads = tensor(TOKENS, WIDTH), tensor(HEADS, TOKENS, WIDTH // HEADS)
    per_head = tensor(HEADS, WIDTH, WIDTH // HEADS)

    def normalized(x: tuple[str, str]) -> tuple[str, str]:
        squares = function.product("td,td->t", x, x, tensor(TOKENS))
        return function.generic(
            "td,t->td", [x, squares], rows, "%s = math.rsqrt %x1 : f32\n%new = arith.mulf %x0, %s : f32"
        )

    def plus(x: tuple[str, str], y: tuple[str, str]) -> tuple[str, str]:
        return function.let(f"arith.addf {x[0]}, {y[0]} : {rows}", rows)

    x = function.argument(rows)
    for _ in range(layers):
        y = normalized(x)
        q, k, v = (function.product("td,hde->hte", y, function.argument(per_head), heads) for _ in range(3))
        weights = function.softmax(function.product("hte,hse->hts", q, k, tensor(HEADS, TOKENS, TOKENS)), 2)
        mixed = function.product("hts,hse->hte", weights, v, heads)
        x = plus(x, function.product("hte,hde->td", mixed, function.argument(per_head), rows))
        wide = function.product(
            "td,df->tf", normalized(x), function.argument(tensor(WIDTH, 4 * WIDTH)), tensor(TOKENS, 4 * WIDTH)
        )
        wide = function.let(f"math.tanh {wide[0]} : {wide[1]}", wide[1])
        x = plus(x, function.product("tf,fd->td", wide, function.argument(tensor(4 * WIDTH, WIDTH)), rows))
    return function.text(x)


def seconds(gpu_opt: str, path: Path, *flags: str) -> float:
    start = time.perf_counter()
    subprocess.run([gpu_opt, path, *flags, "-o", os.devnull], check=True)
    return time.perf_counter() - start


def time_compiles(gpu_opt: str, folder: Path) -> None:
    path = folder / "model.mlir"
    for layers in (1, 10, 100):
        path.write_text(transformer(layers))
        times = [min(seconds(gpu_opt, path, f"--target={chip}") for _ in range(3)) for chip in ("gfx942", "sm_90a")]
        print(f"{layers} layers: {times[0]:.2f} s for gfx942, {times[1]:.2f} s for sm_90a")

    ty = tensor(2**28)
    with path.open("w") as file:
        file.write(f"func.func @main(%x: {ty}) -> {ty} {{\n%w = arith.constant dense_resource<w> : {ty}\n")
        file.write(
            f'%y = arith.mulf %x, %w : {ty}\nreturn %y : {ty} }}\n{{-# dialect_resources: {{ builtin: {{ w: "0x04000000'
        )
        file.writelines(os.urandom(2**20).hex() for _ in range(2**10))
        file.write('" } } #-}\n')
    bytecode = folder / "model.mlirbc"
    subprocess.run([gpu_opt, path, "--emit=bytecode", "-o", bytecode], check=True)
    taken = seconds(gpu_opt, bytecode, "--target=sm_90a", "--emit=host-object")
    print(f"1 GiB of weights, from bytecode to a host object: {taken:.1f} s")


if __name__ == "__main__":
    os.environ.pop("GPU_OPT_CACHE", None)
    with tempfile.TemporaryDirectory() as scratch:
        time_compiles(sys.argv[1], Path(scratch))
