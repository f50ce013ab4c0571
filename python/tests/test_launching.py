import ml_dtypes
import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from programs import ROOT, adding, copying, kernel

import gpu_opt

STRIDED = "memref<?x?xf32, strided<[?, ?], offset: ?>>"


class Tensor:
    """Has DLPack and nothing else, as another library's tensor does."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def test_saxpy_agrees_with_numpy(device):
    x, y = np.random.default_rng(1).standard_normal((2, 300), np.float32)
    expected = np.tanh(2 * x + y)
    device.compile(ROOT / "examples/saxpy.mlir")["saxpy_kernel"].launch(2, 256, x, y, 2.0)
    np.testing.assert_allclose(y, expected, atol=1e-6)


def random_view(rng, base, shape):
    steps = rng.choice([1, 1, 2, 3, -1, -2], 2)
    is_transposed = rng.random() < 0.5
    view = (base.T if is_transposed else base)[:: steps[0], :: steps[1]]
    row, column = rng.integers(0, 3, 2)
    return view[row : row + shape[0], column : column + shape[1]]


@pytest.mark.parametrize("ty", [STRIDED, "memref<?x?xf32>", "memref<?x?xf32, strided<[?, 1], offset: 3>>"])
@pytest.mark.parametrize("wrap", [np.asarray, Tensor])
def test_any_view_is_read_and_only_its_elements_are_written(device, ty, wrap):
    copy = device.compile(copying(ty))["k"]
    for seed in range(25):
        shape = np.random.default_rng(seed).integers(1, 6, 2)
        source = random_view(np.random.default_rng(seed + 100), np.arange(576, dtype="f4").reshape(24, 24), shape)
        actual, expected = np.full((2, 24, 24), -1, "f4")
        random_view(np.random.default_rng(seed), expected, shape)[...] = source
        copy.launch(shape[0], shape[1], wrap(source), wrap(random_view(np.random.default_rng(seed), actual, shape)))
        np.testing.assert_array_equal(actual, expected)


def test_views_of_one_array_stay_one_memory(device):
    body = """%v = arith.constant 7 : i32
        memref.store %v, %a[%i] : memref<?xi32>
        %w = memref.load %b[%i] : memref<?xi32>
        memref.store %w, %seen[%i] : memref<?xi32>"""
    alias = device.compile(kernel("%a: memref<?xi32>, %b: memref<?xi32>, %seen: memref<?xi32>", body))["k"]
    whole, seen = np.zeros(4, "i4"), np.zeros(1, "i4")
    alias.launch(1, 1, whole[1:], whole[1:3], seen)
    assert (whole.tolist(), seen.tolist()) == ([0, 7, 0, 0], [7])


COUNTING = """%one = arith.constant 1 : i32
    %old = memref.atomic_rmw addi %one, %a[%i] : (i32, TYPE) -> i32
    %older = memref.atomic_rmw addi %one, %b[%i] : (i32, TYPE) -> i32"""


@pytest.mark.parametrize("ty", ["memref<?xi32>", "memref<?xi32, strided<[?], offset: ?>>"])
def test_overlapping_views_count_as_on_the_device_or_are_refused(simulator, ty):
    count = simulator.compile(kernel(f"%a: {ty}, %b: {ty}", COUNTING.replace("TYPE", ty)))["k"]
    rng = np.random.default_rng(2)
    for _ in range(200):
        base = np.zeros(24, "i4")
        expected = np.zeros(24, "i4")
        places = [(rng.integers(8, 14), rng.integers(-2, 3)) for _ in range(2)]
        for start, step in places:
            np.add.at(expected, start + step * np.arange(4), 1)
        try:
            count.launch(1, 4, *(as_strided(base[start:], (4,), (4 * step,)) for start, step in places))
        except gpu_opt.Error as error:
            assert "overlaps" in str(error) and "strided" not in ty and expected.max() > 1 and not base.any()
        else:
            np.testing.assert_array_equal(base, expected)


def test_a_broadcast_array_can_be_read_but_not_written(device):
    copy = device.compile(copying(STRIDED))["k"]
    rows, out = np.broadcast_to(np.arange(3, dtype="f4"), (2, 3)), np.zeros((2, 3), "f4")
    copy.launch(2, 3, rows, out)
    np.testing.assert_array_equal(out, rows)
    with pytest.raises(gpu_opt.Error, match="argument 2 .* read-only"):
        copy.launch(2, 3, out + 1, rows)


@pytest.mark.parametrize(
    ("element", "dtypes"),
    [
        ("bf16", [ml_dtypes.bfloat16, "u2"]),
        ("f8E4M3FN", [ml_dtypes.float8_e4m3fn, "u1"]),
        ("f8E5M2", [ml_dtypes.float8_e5m2, "u1"]),
        ("i16", ["i2", "u2"]),
        ("i1", ["bool"]),
        ("index", ["i8", "u8"]),
        ("complex<f32>", ["c8"]),
    ],
)
def test_each_element_takes_its_dtypes(simulator, element, dtypes):
    copy = simulator.compile(copying(f"memref<1x4x{element}>"))["k"]
    for dtype in dtypes:
        source, out = np.array([[0, 1, 2, 3]]).astype(dtype), np.zeros((1, 4), dtype)
        copy.launch(1, 4, source, out)
        assert out.tobytes() == source.tobytes()


@pytest.mark.parametrize(
    ("ty", "value", "dtype"),
    [
        ("i8", -3, "i1"),
        ("i8", 200, "u1"),
        ("i1", True, "bool"),
        ("i64", -(2**40), "i8"),
        ("index", 5, "i8"),
        ("f16", 0.1, "f2"),
        ("f64", 3, "f8"),
        ("bf16", 0.3, ml_dtypes.bfloat16),
        ("f8E5M2", 1.5, ml_dtypes.float8_e5m2),
    ],
)
def test_a_scalar_arrives_as_numpy_would_convert_it(device, ty, value, dtype):
    source = kernel(f"%pad: i8, %v: {ty}, %out: memref<1x{ty}>", f"memref.store %v, %out[%i] : memref<1x{ty}>")
    out = np.zeros(1, dtype)
    device.compile(source)["k"].launch(1, 1, 0, value, out)
    assert out.tobytes() == np.array([value], dtype).tobytes()


NARROW = ["bf16", "f16", "f8E5M2", "f8E4M3FN", "f8E4M3", "f8E3M4", "f8E5M2FNUZ", "f8E4M3FNUZ", "f8E4M3B11FNUZ"]


@pytest.mark.parametrize("ty", [*NARROW, "f8E8M0FNU", "f6E2M3FN", "f6E3M2FN", "f4E2M1FN"])
def test_a_narrow_float_is_rounded_as_ml_dtypes_rounds_it_or_is_refused(ty):
    name = {"bf16": "bfloat16", "f16": "float16"}.get(ty, f"float{ty[1]}_{ty[2:].lower()}")
    dtype = np.dtype(getattr(ml_dtypes, name, name))
    source = kernel(f"%v: {ty}, %out: memref<1x{ty}>", f"memref.store %v, %out[%i] : memref<1x{ty}>")
    store = gpu_opt.Device("cpu").compile(source)["k"]
    codes = np.random.default_rng(0).integers(0, 1 << ml_dtypes.finfo(dtype).bits, 100)
    with np.errstate(invalid="ignore"):
        neighbours = np.stack([codes, codes ^ 1]).astype(f"u{dtype.itemsize}").view(dtype).astype("f8")
    low, high = neighbours[:, np.isfinite(neighbours).all(axis=0)]
    # ml_dtypes rounds a double to a single first, and these are all singles.
    for value in np.concatenate([low, (low + high) / 2, (3 * low + high) / 4]):
        out = np.zeros(1, dtype)
        store.launch(1, 1, float(value), out)
        assert out.tobytes() == np.array([value], dtype).tobytes(), value
    with pytest.raises(gpu_opt.Error, match="does not fit"):
        store.launch(1, 1, 2 * float(ml_dtypes.finfo(dtype).max), out)


@pytest.mark.parametrize(
    ("ty", "values"), [("i24", [1, 2, 3]), ("i1", [1, 0, 1]), ("i4", [7, 0, 5]), ("i16", [9, 8, 7])]
)
def test_a_vector_arrives_element_by_element(device, ty, values):
    body = f"""%x = vector.extract %v[%i] : {ty} from vector<3x{ty}>
        %y = arith.extui %x : {ty} to i32
        memref.store %y, %out[%i] : memref<3xi32>"""
    out = np.zeros(3, "i4")
    device.compile(kernel(f"%v: vector<3x{ty}>, %out: memref<3xi32>", body))["k"].launch(1, 3, values, out)
    assert out.tolist() == values


@pytest.mark.parametrize("name", ["cpu", "sim:sm_80"])
def test_a_structure_is_given_as_bytes(name):
    device = gpu_opt.Device(name)
    source = """gpu.module @m {
      llvm.func @k(%p: !llvm.ptr {llvm.byval = !llvm.array<2 x i32>}, %out: !llvm.ptr) attributes {gpu.kernel} {
        %v = llvm.load %p : !llvm.ptr -> i64
        llvm.store %v, %out : i64, !llvm.ptr
        llvm.return } }"""
    copy = device.compile(source)["k"]
    pair = np.array([3, 4], "i4")
    out = np.zeros(2, "i4")
    copy.launch(1, 1, pair.tobytes(), out)
    assert out.tolist() == [3, 4]
    for address in (pair, device.upload(pair), 4096):
        with pytest.raises(gpu_opt.Error, match="argument 1"):
            copy.launch(1, 1, address, out)


@pytest.mark.parametrize("options", [{"bare_pointers": True}, {"index_bitwidth": 32}])
def test_other_conventions_are_packed_from_the_table(device, options):
    source, out = np.arange(6, dtype="f4").reshape(3, 2).T, np.zeros((2, 3), "f4")
    device.compile(copying("memref<2x3xf32>"), **options)["k"].launch(2, 3, source, out)
    np.testing.assert_array_equal(out, source)


def test_an_unranked_memref_gets_a_descriptor(device):
    body = """%m = memref.cast %any : memref<*xi32> to memref<?x?xi32>
        %rank = memref.rank %any : memref<*xi32>
        %v = arith.index_cast %rank : index to i32
        memref.store %v, %m[%i, %i] : memref<?x?xi32>"""
    out = np.zeros((3, 3), "i4")
    device.compile(kernel("%any: memref<*xi32>", body))["k"].launch(1, 3, out)
    np.testing.assert_array_equal(out, 2 * np.eye(3))


GOOD = np.zeros((2, 4), "f4")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((GOOD.astype("f8"), 1), "argument 1 of `k`.*dtype is float64, and must be float32"),
        ((GOOD.astype(">f4"), 1), "argument 1 of `k`.*dtype"),
        ((GOOD[0], 1), "argument 1 of `k`.*rank is 1"),
        ((GOOD[:, :3], 1), r"argument 1 of `k`.*shape is \(2, 3\), and must be \(any, 4\)"),
        (([[0.0] * 4], 1), "argument 1 of `k`.*must be an array"),
        ((GOOD, 256), "argument 2 of `k`.*does not fit in 8 bits"),
        ((GOOD, 1.5), "argument 2 of `k`.*must be an integer"),
        ((GOOD,), "argument 2 of `k`.*is missing"),
        ((GOOD, 1, 2), "takes 2 arguments, and was given 3"),
    ],
)
def test_a_wrong_argument_is_named(simulator, arguments, words):
    with pytest.raises(gpu_opt.Error, match=words):
        simulator.compile(kernel("%m: memref<?x4xf32>, %n: i8", ""))["k"].launch(1, 1, *arguments)


def test_a_buffer_stays_on_the_device_between_launches(device):
    add, buffer = device.compile(adding(3))["k"], device.upload(np.arange(64, dtype="i4"))
    add.launch(1, 64, buffer)
    assert add.time(2, 32, buffer, repeat=2) > 0
    np.testing.assert_array_equal(buffer.numpy(), np.arange(64) + 9)
    with pytest.raises(gpu_opt.Error, match="another `Device`"):
        add.launch(1, 1, gpu_opt.Device("cpu").empty(1, "i4"))


def test_a_stored_object_is_launched_as_its_source_is():
    output = gpu_opt.compile(adding(5), targets=["gfx942", "sm_80"])
    for chip, stored in [("gfx942", output.objects[0].bytes), ("sm_80", output.objects[1]), ("sm_80", output.mlir)]:
        x = np.zeros(4, "i4")
        gpu_opt.Device(f"sim:{chip}").load(stored)["k"].launch(1, 4, x)
        assert x.tolist() == [5] * 4


def test_an_unknown_kernel_gets_the_nearest_name(simulator):
    module = simulator.compile(ROOT / "examples/saxpy.mlir")
    assert list(module) == ["saxpy_kernel"] and module.get("other") is None
    with pytest.raises(gpu_opt.Error, match="there is `saxpy_kernel`"):
        module["saxpy_kernal"]


def test_the_simulator_counts():
    device = gpu_opt.Device("sim:sm_80", stats=True)
    device.compile(adding(1))["k"].launch(1, 32, np.zeros(32, "i4"))
    [counts] = device.stats()
    # 128 bytes are four sectors, which are read and then written.
    assert (counts["name"], counts["launches"], counts["transactions"]) == ("k", 1, 8)
