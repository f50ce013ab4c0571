import pickle
import subprocess
import sys
from html.parser import HTMLParser

import pytest
from programs import ROOT, adding, kernel

import gpu_opt

SAXPY = ROOT / "examples/saxpy.mlir"


def command(*words, input=None):
    return subprocess.run([sys.executable, "-m", "gpu_opt", *map(str, words)], input=input, capture_output=True)


def test_options_are_the_commands_flags():
    output = gpu_opt.compile(SAXPY, targets=["gfx942", "sm_90a"], fp_contract="fast", O=1, assume=["noalias"])
    flags = ["--target=gfx942,sm_90a", "--fp-contract=fast", "-O1", "--assume=noalias"]
    assert output.mlir.strip() == command(SAXPY, *flags).stdout.decode().strip()
    assert [(it.target, it.format) for it in output.objects] == [("gfx942", "hsaco"), ("sm_90a", "fatbin")]


def test_the_table_agrees_with_llvm_readelf(tmp_path):
    [hsaco] = gpu_opt.compile(SAXPY, targets="gfx942").objects
    (tmp_path / "k").write_bytes(hsaco.bytes)
    notes = subprocess.check_output(["llvm-readelf", "--notes", tmp_path / "k"], text=True).split()
    [info] = hsaco.kernels
    for key in ("name", "sgpr_count", "vgpr_count"):
        assert str(getattr(info, key)) == notes[len(notes) - notes[::-1].index(f".{key}:")]


def test_every_form_of_a_source_gives_the_same_object():
    class Printable:
        def __str__(self):
            return SAXPY.read_text()

    bytecode = command(SAXPY, "--emit=bytecode").stdout
    forms = [SAXPY, SAXPY.read_text(), SAXPY.read_text().encode("utf-16"), bytecode, Printable()]
    assert len({gpu_opt.compile(it, targets="gfx942").objects[0].bytes for it in forms}) == 1


def test_an_error_has_the_commands_text_and_pickles(tmp_path):
    path = tmp_path / "wrong.mlir"
    path.write_text(kernel("", "%x = arith.addi %i, %missing : index"))
    with pytest.raises(gpu_opt.Error) as caught:
        gpu_opt.compile(path, targets="gfx942")
    error = pickle.loads(pickle.dumps(caught.value))
    assert f"{error}\n" == command(path, "--target=gfx942").stderr.decode()
    assert (error.kind, error.diagnostics[0].location) == ("input", gpu_opt.Location(str(path), 3, 21))


@pytest.mark.parametrize(
    ("source", "options", "words"),
    [
        (SAXPY, {"targetts": "gfx942"}, "did you mean `targets`"),
        (SAXPY, {"targets": "gfx924"}, "gfx924"),
        (SAXPY, {"fp_contract": "quick"}, "quick"),
        (SAXPY, {"fast_math": "no"}, "True or False"),
        (SAXPY, {"targets": "--help"}, "--help"),
        (SAXPY, {"passes": ["canonicalise"]}, "unknown pass"),
        (ROOT / "missing.mlir", {}, "missing.mlir"),
        (object(), {}, "a source is MLIR"),
    ],
)
def test_a_mistake_in_the_call_is_an_error(source, options, words):
    with pytest.raises(gpu_opt.Error, match=words):
        gpu_opt.compile(source, **options)


def test_results_pickle_with_their_warnings():
    output = gpu_opt.compile(kernel("", 'gpu.printf "%d"'), targets=["gfx942", "sm_80"])
    assert pickle.loads(pickle.dumps(output)) == output
    assert output.warnings[0].location.line == 3


def test_a_second_compile_comes_from_the_cache(tmp_path):
    first, second = (gpu_opt.compile(adding(1), targets=["gfx942", "sm_80"], cache=tmp_path) for _ in range(2))
    assert (first.cache_hits, second.cache_hits, first) == (0, 2, second)


def test_a_notebook_shows_names_as_text():
    class Reader(HTMLParser):
        tags, texts = set(), []

        def handle_starttag(self, tag, attributes):
            self.tags.add(tag)

        def handle_data(self, data):
            self.texts.append(data)

    source = kernel("", "", name='"<script>&amp;"').replace("@m", '@"<b>"')
    reader = Reader()
    reader.feed(gpu_opt.compile(source, targets="gfx942")._repr_html_())
    assert reader.tags == {"table", "caption", "thead", "tbody", "tr", "th", "td"}
    assert {"<script>&amp;", "@<b> for gfx942 (hsaco)", "SGPRs"} <= set(reader.texts)


def test_the_commands_have_their_statuses_and_run_programs():
    assert command("--no-such-flag").returncode == 2
    assert command("--target=gfx942", input=b"oops").returncode == 1
    done = command("run", ROOT / "examples/vecadd.mlir", "--device=cpu")
    assert done.returncode == 0 and done.stdout.startswith(b"( 0.5, 1.5, 2.5, 3.5 )")
    linker = [sys.executable, "-c", "from gpu_opt._commands import gpu_link; gpu_link()", "--version"]
    assert subprocess.check_output(linker).startswith(b"gpu-link")


def test_the_ir_is_shown_between_passes(capsys):
    gpu_opt.compile(adding(1), targets="gfx942", print_ir_after="convert-gpu-to-rocdl")
    shown = capsys.readouterr().err
    assert shown.count("IR Dump After") == 1 and "llvm.func @k" in shown


@pytest.mark.parametrize(("name", "instruction"), [("sim:gfx942", "s_endpgm"), ("sim:sm_80", ".entry k(")])
def test_a_loaded_kernel_shows_its_assembly(name, instruction):
    assert instruction in gpu_opt.Device(name).compile(adding(1))["k"].assembly
