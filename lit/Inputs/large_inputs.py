"""Prints an input of a shape that once took too long or too much: large_inputs.py SHAPE SIZE."""

import sys


def kernel(name, arguments, body):
    return f"gpu.func @{name}({arguments}) kernel {{\n%t = gpu.thread_id x\n{body}\ngpu.return\n}}\n"


def module(text):
    return f"gpu.module @m {{\n{text}}}\n"


def aliases(depth, copies=2):
    lines = [f"!t{n + 1} = tuple<{', '.join([f'!t{n}'] * copies)}>\n" for n in range(depth)]
    return f"!t0 = i32\n{''.join(lines)}func.func private @f(!t{depth})\n"


def attributes(depth):
    lines = [f"#a{n + 1} = [#a{n}, {{inner = #a{n}}}]\n" for n in range(depth)]
    return f"#a0 = 1\n{''.join(lines)}func.func private @f() attributes {{a = #a{depth}}}\n"


def table(kernels):
    ty = "memref<9000xi32, 4>"
    steps = "".join(f"%v{n + 1} = arith.muli %v{n}, %v{n // 3} : i32\n" for n in range(90))
    body = f"""%table = memref.get_global @squares : {ty}
        %v0 = memref.load %table[%t] : {ty}
        {steps}memref.store %v90, %out[%t] : memref<64xi32>"""
    squares = f'memref.global "private" constant @squares : {ty} = dense<{[n * n for n in range(9000)]}>\n'
    return module(squares + "".join(kernel(f"k{n}", "%out: memref<64xi32>", body) for n in range(kernels)))


def launches(count):
    """Prints the sum of the numbers below `count`."""
    ty = "memref<1xindex>"
    adds = f"%old = memref.load %sum[%t] : {ty}\n%new = arith.addi %old, %n : index\nmemref.store %new, %sum[%t] : {ty}"
    launch = "gpu.launch_func @m::@add blocks in (%one, %one, %one) threads in (%one, %one, %one)"
    rows = (f"%n{n} = arith.constant {n} : index\n{launch} args(%sum : {ty}, %n{n} : index)\n" for n in range(count))
    return f"""module attributes {{gpu.container_module}} {{
        {module(kernel("add", f"%sum: {ty}, %n: index", adds))}
        func.func @main() -> i32 {{
          %zero = arith.constant 0 : index
          %one = arith.constant 1 : index
          %sum = memref.alloc() : {ty}
          memref.store %zero, %sum[%zero] : {ty}
          {"".join(rows)}%total = memref.load %sum[%zero] : {ty}
          vector.print %total : index
          %status = arith.constant 0 : i32
          return %status : i32
        }}
      }}"""


def tile(rows):
    ty = f"vector<{rows}x32xf32>"
    body = f"""%padding = arith.constant 0.0 : f32
        %v = vector.transfer_read %x[%t, %t], %padding : memref<?x?xf32>, {ty}
        vector.transfer_write %v, %y[%t, %t] : {ty}, memref<?x?xf32>"""
    return module(kernel("k", "%x: memref<?x?xf32>, %y: memref<?x?xf32>", body))


SHAPES = {it.__name__: it for it in (aliases, attributes, table, launches, tile)}
SHAPES["chain"] = lambda depth: aliases(depth, copies=1)
print(SHAPES[sys.argv[1]](int(sys.argv[2])))
