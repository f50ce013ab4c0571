"""The `nvgpu` dialect, and clusters. Layouts are those of the PTX manual."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from conformance.numbers import BF16, F16, F32, I16, I32, Array, value_type
from conformance.programs import WORKGROUP, Chip, Lanes, Program, family, launch, launch_func, with_constants

BARRIERS = f"!nvgpu.mbarrier.group<memorySpace = {WORKGROUP}>"


def capability(chip: Chip) -> int:
    return 0 if chip.is_amd or chip.is_on_cpu else int(chip.name[3:].rstrip("af"))


def fragments(matrix: Array) -> Array:
    """Each lane's registers of a matrix of 16-bit elements: its tiles of 8 by 8, down each column of them in turn."""
    rows, columns = matrix.shape
    return matrix.reshape(rows // 8, 8, columns // 8, 4, 2).transpose(1, 3, 2, 0, 4).reshape(32, -1, 2)


@family
def nvidia_products(rng: Generator, chip: Chip) -> Iterator[Program]:
    if capability(chip) < 80:
        return
    p = Lanes("mma.sync", (32, 1, 1))
    for ty, total, k in ((F16, F16, 16), (F16, F32, 8), (BF16, F32, 16), (BF16, F32, 8)):
        a, b, c = (rng.integers(-4, 5, shape) for shape in ((16, k), (8, k), (16, 8)))
        parts = [(ty, fragments(a)), (ty, fragments(b)), (total, fragments(c))]
        operands, types = ", ".join(p.read(*it) for it in parts), [value_type(it.shape[1:], of) for of, it in parts]
        result = p.value(f"nvgpu.mma.sync({operands}) {{mmaShape = [16, 8, {k}]}} : ({', '.join(types)}) -> {types[2]}")
        p.write(f"{ty} into {total}, K {k}", result, total, fragments(a @ b.T + c), zeros_alike=True)
    # Of each four along K, A has the first and the third.
    a, b, pair = rng.integers(-4, 5, (16, 8)), rng.integers(-4, 5, (8, 16)), "vector<2x2xf16>"
    operands = ", ".join(p.read(F16, fragments(it)) for it in (a, b, 0 * a))
    kept = p.read(I16, np.full((32, 2), 0x8888))
    op = f"""nvgpu.mma.sp.sync({operands}) metadata({kept}) {{mmaShape = [16, 8, 16]}}
        : ({pair}, {pair}, {pair}) -> {pair}"""
    p.write("sparse", p.value(op), F16, fragments(a @ b[:, ::2].T), zeros_alike=True)
    x = F32.round(rng.uniform(0.1, 9, (32, 2)))
    p.write(
        "rcp", p.value(f"nvgpu.rcp {p.read(F32, x)} {{rounding = approx, ftz}} : vector<2xf32>"), F32, 1 / x, ulps=1
    )
    yield p


@family
def nvidia_copies(rng: Generator, chip: Chip) -> Iterator[Program]:
    if capability(chip) < 80:
        return
    for ty in (F16, BF16):
        a, tile = rng.integers(-99, 99, (16, 16)), f"memref<16x16x{ty}, {WORKGROUP}>"
        body = f"""%at:2 = affine.delinearize_index %tx into (2, 16) : index, index
            %half = arith.muli %at#0, %c8 : index
            %copy = nvgpu.device_async_copy %a[%at#1, %half], %tile[%at#1, %half], 8 : $a to {tile}
            %group = nvgpu.device_async_create_group %copy\nnvgpu.device_async_wait %group\ngpu.barrier
            %v = nvgpu.ldmatrix %tile[%at#1, %half] {{numTiles = 4 : i32, transpose = false}}
                : {tile} -> vector<4x2x{ty}>
            vector.store %v, %b[%tx, %c0, %c0] : $b, vector<4x2x{ty}>"""
        host = launch(body, [32], more=f"workgroup(%tile : {tile})")
        yield Program(f"cp.async and ldmatrix of {ty}", host).buffer("a", ty, a).output("b", ty, fragments(a))
    cells = f"memref<64xi32, {WORKGROUP}>"
    body = f"""%met = nvgpu.mbarrier.create -> {BARRIERS}\n%leads = arith.cmpi eq, %tx, %c0 : index
        %address = nvgpu.mbarrier.get %met[%c0] : {BARRIERS} -> i32
        scf.if %leads {{ nvgpu.mbarrier.init %met[%c0], %c65 : {BARRIERS}
          %early = nvgpu.mbarrier.arrive.nocomplete %met[%c0], %c1 : {BARRIERS} -> !nvgpu.mbarrier.token }}
        gpu.barrier\n%own = arith.index_cast %tx : index to i32\nmemref.store %own, %cells[%tx] : {cells}
        %token = nvgpu.mbarrier.arrive %met[%c0] : {BARRIERS} -> !nvgpu.mbarrier.token
        scf.while : () -> () {{
          %is_over = nvgpu.mbarrier.test.wait %met[%c0], %token : {BARRIERS}, !nvgpu.mbarrier.token
          %yes = arith.constant true\n%waits = arith.xori %is_over, %yes : i1
          scf.condition(%waits) }} do {{ scf.yield }}
        %other = arith.subi %c63, %tx : index\n%v = memref.load %cells[%other] : {cells}
        %misalignment = arith.andi %address, %i7 : i32\n%w = arith.addi %v, %misalignment : i32
        memref.store %w, %out[%tx] : $out"""
    yield Program("mbarrier", launch(body, [64], more=f"workgroup(%cells : {cells})")).output(
        "out", I32, np.arange(64)[::-1]
    )


@family
def hopper(rng: Generator, chip: Chip) -> Iterator[Program]:
    if chip.name != "sm_90a" or chip.is_on_cpu:
        return
    a, b = rng.integers(-4, 5, (2, 64, 64))
    tile, pool = f"memref<64x64xf16, {WORKGROUP}>", f"memref<?xi8, {WORKGROUP}>"
    kind = f"""!nvgpu.tensormap.descriptor<tensor = {tile}, swizzle = swizzle_128b, l2promo = none, oob = zero,
        interleave = none>"""
    operand, sums = (
        f"!nvgpu.warpgroup.descriptor<tensor = {tile}>",
        "!nvgpu.warpgroup.accumulator<fragmented = vector<64x64xf32>>",
    )
    host = "".join(
        f"""%any_{it} = memref.cast %{it} : $a to memref<*xf16>
        %map_{it} = nvgpu.tma.create.descriptor %any_{it} box[%c64, %c64] : memref<*xf16> -> {kind}\n"""
        for it in ("a", "b", "copy")
    )
    body = f"""%pool = gpu.dynamic_shared_memory : {pool}
        %left = memref.view %pool[%c0][] : {pool} to {tile}\n%right = memref.view %pool[%c8192][] : {pool} to {tile}
        %met = nvgpu.mbarrier.create -> {BARRIERS}\n%leads = arith.cmpi eq, %tx, %c0 : index
        scf.if %leads {{
          nvgpu.mbarrier.init %met[%c0], %c1 : {BARRIERS}\nnvvm.fence.mbarrier.init
          nvgpu.tma.fence.descriptor %map_a : {kind}\nnvgpu.tma.prefetch.descriptor %map_a : {kind}
          nvgpu.mbarrier.arrive.expect_tx %met[%c0], %c16384 : {BARRIERS}
          nvgpu.tma.async.load %map_a[%c0, %c0], %met[%c0] to %left : {kind}, {BARRIERS} -> {tile}
          nvgpu.tma.async.load %map_b[%c0, %c0], %met[%c0] to %right : {kind}, {BARRIERS} -> {tile} }}
        gpu.barrier\n%even = arith.constant false
        nvgpu.mbarrier.try_wait.parity %met[%c0], %even, %c100000 : {BARRIERS}
        %x = nvgpu.warpgroup.generate.descriptor %left, %map_a : {tile}, {kind} -> {operand}
        %y = nvgpu.warpgroup.generate.descriptor %right, %map_b : {tile}, {kind} -> {operand}
        %zeros = nvgpu.warpgroup.mma.init.accumulator -> {sums}
        %sums = nvgpu.warpgroup.mma %x, %y, %zeros {{transposeB}} : {operand}, {operand}, {sums} -> {sums}
        nvvm.wgmma.wait.group.sync.aligned 0
        nvgpu.warpgroup.mma.store %sums, %d : {sums} to $d
        scf.if %leads {{
          nvgpu.tma.async.store %left to %map_copy[%c0, %c0] : {tile} -> {kind}
          nvvm.cp.async.bulk.commit.group\nnvvm.cp.async.bulk.wait_group 0 }}"""
    p = Program("TMA and wgmma", host + launch(body, [128], more="dynamic_shared_memory_size %i16384"))
    p.buffer("a", F16, a).buffer("b", F16, b).output("copy", F16, a).output("d", F32, a @ b)
    p.checks[-1].zeros_alike = True
    yield p
    block = np.arange(6)
    wanted = {
        "cluster_id": block // 2,
        "cluster_block_id": block % 2,
        "cluster_dim": 0 * block + 3,
        "cluster_dim_blocks": 0 * block + 2,
    }
    body = "%b = gpu.block_id x\n" + "".join(
        f"%{op} = gpu.{op} x\n%w{n} = arith.index_cast %{op} : index to i32\n"
        f"memref.store %w{n}, %out[%c{n}, %b] : $out\n"
        for n, op in enumerate(wanted)
    )
    kernel = f"gpu.func @places(%out: $out) kernel {{\n{with_constants(body)}gpu.return }}"
    host = "gpu.launch_func " + launch_func("places", "%out : $out", [1], [6]).replace(
        "blocks in", "clusters in (%c2, %c1, %c1) blocks in"
    )
    yield Program("clusters", host, kernel).output("out", I32, list(wanted.values()))
