"""Hold `inspect`'s occupancy for generated kernels against llc's and NVIDIA's. Works in the current folder."""

import json
import random
import re
import subprocess

rng = random.Random(1)
# Threads and KiB of shared memory for each multiprocessor, from the CUDA programming guide.
NVIDIA = {75: (1024, 64), 80: (2048, 164), 86: (1536, 100), 87: (1536, 164), 89: (1536, 100), 90: (2048, 228)}
NVIDIA |= {100: (2048, 228), 103: (2048, 228), 110: (1536, 228), 120: (1536, 100)}


def run(*command, text=None):
    return subprocess.run(command, input=text, check=True, stdout=subprocess.PIPE, text=True).stdout


def inspect(path, *options):
    return json.loads(run("gpu-opt", "inspect", "--json", path, *options))["objects"][0]["kernels"]


def summarize(vendor, what, figures):
    limiters = sorted({it["limiter"] for it in figures if "limiter" in it})
    print(f"{vendor}: {len(figures)} {what} agree, limited by {', '.join(limiters)}")


def amd_kernel(name):
    block = rng.choice([32, 64, 96, 128, 192, 256, 320, 512, 768, 1024])
    vgpr = rng.randrange(rng.choice([24, 64, 256]) if block <= 256 else 64)
    lds = rng.choice([0, 0, rng.randrange(8192), rng.randrange(32768)])
    is_fixed = rng.random() < 0.7
    return f"""
        @{name}.lds = internal addrspace(3) global [{lds} x i8] undef
        define amdgpu_kernel void @{name}() "amdgpu-flat-work-group-size"="{block if is_fixed else 1},{block}"
            {f"!reqd_work_group_size !{{i32 {block}, i32 1, i32 1}}" if is_fixed else ""} {{
          {f"store volatile i8 0, ptr addrspace(3) @{name}.lds" if lds else ""}
          call void asm sideeffect "", "~{{v{vgpr}}},~{{s{rng.randrange(rng.choice([40, 90]))}}}"()
          ret void
        }}"""


def check_amd():
    figures = []
    for chip in re.findall(r"^gfx\S+", run("gpu-opt", "--list-targets"), re.M):
        has_modes = re.match(r"gfx1[01]|gfx120|gfx12-", chip)
        for features in ["", rng.choice(["+wavefrontsize64", "+cumode", "+wavefrontsize64,+cumode"])][
            : 1 + bool(has_modes)
        ]:
            source = "".join(amd_kernel(f"k{n:02}") for n in range(24))
            target = ["-mtriple=amdgcn-amd-amdhsa", f"-mcpu={chip}", f"-mattr={features}"]
            expected = re.findall(r"; Occupancy: (\d+)", run("llc", *target, text=source))
            run("llc", *target, "-filetype=obj", "-o", "amd.o", text=source)
            for kernel, waves in zip(inspect("amd.o"), expected, strict=True):
                assert kernel["occupancy"]["waves"] == int(waves), (chip, features, waves, kernel)
                figures.append(kernel["occupancy"])
    summarize("AMD", "kernels", figures)


def nvidia_kernel(name):
    values, shared = range(rng.choice([4, 30, 60, 120, 200])), rng.choice([4, 4, rng.randrange(4, 49000)])
    loads = "".join(f"ld.volatile.global.u32 %r{n}, [%p+{4 * n}];" for n in values)
    stores = "".join(f"st.volatile.global.u32 [%p+{4 * n}], %r{n};" for n in reversed(values))
    return f""".entry {name}(.param .u64 p) {{ .reg .b64 %p; .reg .b32 %r<200>; .shared .align 4 .b8 s[{shared}];
        ld.param.u64 %p, [p]; {loads} st.volatile.shared.u32 [s], %r0;
        bar.sync {rng.choice([0, 0, 7, 15])}; {stores} ret; }}
    """


def check_nvidia():
    figures = []
    for sm, (threads, kib) in NVIDIA.items():
        kernels = "".join(nvidia_kernel(f"k{n}") for n in range(8))
        with open("k.ptx", "w") as file:
            file.write(f".version 8.0\n.target sm_75\n.address_size 64\n{kernels}")
        run("ptxas", f"-arch=sm_{sm}", "k.ptx", "-o", "k.cubin")
        for block, dynamic in [(32, 0), (96, 0), (200, 5000), (256, 0), (512, 60000), (1024, 0)]:
            kernels = inspect("k.cubin", f"--block-size={block}", f"--dynamic-shared={dynamic}")
            questions = "".join(
                f"{sm} {threads} {kib} {it['register_count']} {it['shared_memory_size']} "
                f"{dynamic} {it['barrier_count']} {block}\n"
                for it in kernels
            )
            for kernel, blocks in zip(kernels, run("./calculator", text=questions).split(), strict=True):
                ours = kernel["occupancy"]
                assert (ours["waves"], ours["max_waves"]) == (int(blocks) * -(-block // 32), threads // 32), (
                    sm,
                    blocks,
                    kernel,
                )
                figures.append(ours)
    summarize("NVIDIA", "launches", figures)


check_amd()
check_nvidia()
