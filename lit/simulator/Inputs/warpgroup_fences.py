"""A `wgmma` that lacks one of its fences is reported."""

import numpy as np
from dot_products import warpgroup_product
from launching import expect, expect_report
from on_registers import names, run

ONES = np.ones((1, 8, 16), np.float16)
REGISTERS = np.concatenate([np.ones((1, 128, 8), np.float16).view("u4"), np.zeros((1, 128, 6), "u4")], axis=-1)
PRODUCT = warpgroup_product(16, "f32", "f16", names(6, 4))
# The second product follows a change to one of its sums.
TWO_PRODUCTS = f"{{ {PRODUCT} }} add.f32 %v6, %v6, %v6; {{ {PRODUCT.replace('// registers', '// again')} }}"


def without(word, flags=()):
    def edit(text):
        return "\n".join(line for line in text.splitlines() if not line.endswith(f"// {word}"))

    return run("sm_90a", TWO_PRODUCTS, REGISTERS, ONES, flags, edit)[0, 0, 6:].view("f4")


expect("with all fences", without("nothing"), [48, 32, 32, 32])
expect_report("with no `fence.proxy.async` since it was stored", lambda: without("proxies"))
expect_report("has no `wgmma.fence`", lambda: without("registers"))
expect_report("has no `wgmma.fence`", lambda: without("again"))
expect("unchecked", without("proxies", ["--sim-checks=races"]), [48, 32, 32, 32])
