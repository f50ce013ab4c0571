"""The package never ends the interpreter, and leaves the rest of the process alone."""

import subprocess

import numpy as np
import pytest
from programs import adding, kernel, run_script

import gpu_opt

STORE_FAR = """%far = arith.constant 0x10000000000 : index
    %v = arith.constant 1 : i32
    memref.store %v, %x[%far] : memref<?xi32>"""


@pytest.mark.parametrize("body", ['%no = arith.constant false\ncf.assert %no, "never"', "llvm.intr.trap", STORE_FAR])
def test_a_kernels_failure_is_an_exception(device, body):
    x = np.zeros(2, "i4")
    with pytest.raises(gpu_opt.Error) as caught:
        device.compile(kernel("%x: memref<?xi32>", body))["k"].launch(1, 2, x)
    assert caught.value.kind == "device"
    device.compile(adding(1))["k"].launch(1, 2, x)
    assert x.tolist() == [1, 1]


def test_a_simulators_report_has_its_line(simulator):
    with pytest.raises(gpu_opt.Error, match="memref.load") as caught:
        simulator.compile(adding(1))["k"].launch(1, 5, np.zeros(4, "i4"))
    assert caught.value.diagnostics[0].location.line == 4


def test_crashes_are_exceptions_whenever_faulthandler_is_enabled():
    script = """
        import faulthandler, numpy as np, gpu_opt
        from programs import CRASHES_A_PASS, adding
        for change in (faulthandler.disable, faulthandler.enable, faulthandler.disable, faulthandler.enable):
            try:
                gpu_opt.compile(CRASHES_A_PASS, passes="math-expand-ops", targets="gfx942")
            except gpu_opt.Error as error:
                print(error.kind, len(gpu_opt.compile(adding(1), targets="gfx942").objects))
            change()
    """
    assert run_script(script, "-X", "faulthandler") == "internal 1\n" * 4


@pytest.mark.parametrize("name", ["cpu", "sim:sm_80", "sim:gfx942"])
def test_ctrl_c_stops_a_kernel(name):
    # The timer is a thread of Python's, so it fires only if the launch has let go of the GIL.
    script = f"""
        import os, signal, threading, numpy as np, gpu_opt
        from programs import ENDLESS
        signal.signal(signal.SIGINT, signal.default_int_handler)
        endless, x = gpu_opt.Device({name!r}).compile(ENDLESS)["k"], np.zeros(1, "i4")
        threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            endless.launch(1, 1, x, 2)
        except KeyboardInterrupt:
            endless.launch(1, 1, x, 1)
            print(x)
    """
    assert run_script(script) == "[2]\n"


def test_ctrl_c_stops_a_host_function():
    source = """func.func @spin() {
      %c1 = arith.constant 1 : index
      cf.br ^again
    ^again:
      gpu.launch blocks(%b, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
                 threads(%t, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) { gpu.terminator }
      cf.br ^again
    }
    func.func @same(%x: i32) -> i32 { return %x : i32 }"""
    script = f"""
        import os, signal, threading, gpu_opt
        signal.signal(signal.SIGINT, signal.default_int_handler)
        module = gpu_opt.Device("cpu").compile({source!r})
        spin = module["spin"]
        threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            spin()
        except KeyboardInterrupt:
            print(module["same"](4))
    """
    assert run_script(script) == "4\n"


@pytest.mark.parametrize("call", ["compile(adding(1)", "compile_many([adding(1)]"])
def test_ctrl_c_ends_a_compile_and_its_assembler(tmp_path, call):
    # The assembler interrupts its parent and never ends. Python waits for every compile as it exits.
    ptxas = tmp_path / "ptxas"
    ptxas.write_text("#!/bin/sh\n[ -e once ] && exit 1\ntouch once\nkill -INT $PPID\nexec sleep 9999")
    ptxas.chmod(0o755)
    script = f"""
        import signal, gpu_opt
        from programs import adding
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            gpu_opt.{call}, targets="sm_80", cuda_path=".")
        except KeyboardInterrupt:
            print(len(gpu_opt.compile(adding(1), targets="gfx942").objects))
    """
    assert run_script(script, cwd=tmp_path) == "1\n"


def test_a_forked_worker_compiles_and_launches():
    script = """
        import multiprocessing, threading, warnings, numpy as np, gpu_opt
        from programs import adding
        warnings.simplefilter("ignore", DeprecationWarning)
        def work(constant):
            x = np.zeros(64, "i4")
            for name in ("cpu", "sim:gfx942", "sim:sm_80"):
                gpu_opt.Device(name).compile(adding(constant))["k"].launch(4, 16, x)
            return int(x.min())
        work(1)
        busy = threading.Thread(target=lambda: gpu_opt.compile_many(map(adding, range(30)), targets="gfx942"))
        busy.start()
        with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as pool:
            print(pool.map(work, range(4), chunksize=1))
        busy.join()
    """
    assert run_script(script) == "[0, 3, 6, 9]\n"


def test_every_public_name_is_found():
    assert [name for name in gpu_opt.__all__ if not hasattr(gpu_opt, name)] == []


def test_importing_is_light():
    script = "import gpu_opt._commands; print(sorted(name for name in sys.modules if name.startswith('gpu_opt.')))"
    assert run_script(script) == "['gpu_opt._commands', 'gpu_opt._native']\n"
    assert run_script("import gpu_opt; gpu_opt.compile; print({'numpy', 'tqdm'} & set(sys.modules))") == "set()\n"


def test_it_exports_nothing_of_llvms_and_no_allocator():
    command = ["llvm-nm", "--dynamic", "--defined-only", "--just-symbol-name", gpu_opt._native.__file__]
    exported = subprocess.check_output(command, text=True).split()
    assert exported == ["PyInit__native"]
