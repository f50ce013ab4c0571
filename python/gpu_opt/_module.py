"""The kernels of one source, on a device."""

import difflib
import json
from collections import Counter
from collections.abc import Iterator, Mapping

from gpu_opt import _native
from gpu_opt._diagnostics import UnknownName, diagnostics_of, problem
from gpu_opt._kernel import Kernel
from gpu_opt._output import KernelInfo, KernelTable, kernels_of


class Module(Mapping[str, Kernel]):
    """A source's kernels by name. A name that several of its `gpu.module`s have is written `MODULE::NAME`.

    `kernels` is their table, and `warnings` are the compile's.
    """

    def __init__(self, program: _native.Program, device: _native.Device) -> None:
        described = json.loads(program.describe())
        self.warnings = diagnostics_of(described["warnings"])
        self.cache_hits: int = described["cache_hits"]
        self._program = program
        self._device = device
        self._loaded: dict[str, Kernel] = {}
        found = [
            (position, module["module"], info)
            for position, module in enumerate(described["objects"])
            for info in kernels_of(module)
        ]
        self.kernels = KernelTable(info for _, _, info in found)
        counts = Counter(info.name for info in self.kernels)
        self._places: dict[str, tuple[int, KernelInfo]] = {
            info.name if counts[info.name] == 1 else f"{module}::{info.name}": (position, info)
            for position, module, info in found
        }

    def __getitem__(self, name: str) -> Kernel:
        if name not in self._places:
            qualified = [known for known, (_, info) in self._places.items() if info.name == name]
            near = qualified or difflib.get_close_matches(str(name), self._places) or list(self._places)[:10]
            advice = "there is " + ", ".join(f"`{known}`" for known in near) if near else None
            message = f"several modules have a kernel `{name}`" if qualified else f"there is no kernel `{name}`"
            raise UnknownName([problem("usage", message, advice)])
        if name not in self._loaded:
            position, info = self._places[name]
            self._loaded[name] = Kernel(self._program, position, info)
        return self._loaded[name]

    def __contains__(self, name: object) -> bool:
        return name in self._places

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)

    def __repr__(self) -> str:
        return f"Module({list(self)}, on {self._device.name})"

    def _repr_html_(self) -> str:
        return self.kernels.to_html(self._device.name)
