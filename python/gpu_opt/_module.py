"""The kernels and the host functions of one source, on a device."""

import difflib
import json
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from gpu_opt import _native
from gpu_opt._diagnostics import UnknownName, diagnostics_of, problem
from gpu_opt._kernel import Kernel
from gpu_opt._output import KernelInfo, KernelTable, kernels_of


class Module(Mapping[str, Any]):
    """A source's `Kernel`s and public host `Function`s, by name. It iterates over the kernels.

    A name that several of its `gpu.module`s have is written `MODULE::NAME`. `kernels` is the kernels' table,
    `functions` the functions' names, and `warnings` are the compile's.
    """

    def __init__(self, program: _native.Program, device: _native.Device) -> None:
        described = json.loads(program.describe())
        self.warnings = diagnostics_of(described["warnings"])
        self.cache_hits: int = described["cache_hits"]
        self._program = program
        self._device = device
        self._loaded: dict[str, Kernel | _native.Function] = {}
        self.functions = program.functions()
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

    def __getitem__(self, name: str) -> Any:
        if name in self._loaded:
            return self._loaded[name]
        if name in self._places:
            return self._loaded.setdefault(name, Kernel(self._program, *self._places[name]))
        if name in self.functions:
            return self._loaded.setdefault(name, _native.Function(self._program, name))
        names = [*self._places, *self.functions]
        qualified = [known for known, (_, info) in self._places.items() if info.name == name]
        near = qualified or difflib.get_close_matches(str(name), names) or names[:10]
        advice = "there is " + ", ".join(f"`{known}`" for known in near) if near else None
        missing = f"there is no kernel{' or function' if self.functions else ''} `{name}`"
        raise UnknownName(
            [problem("usage", f"several modules have a kernel `{name}`" if qualified else missing, advice)]
        )

    def __contains__(self, name: object) -> bool:
        return name in self._places or name in self.functions

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)

    def __repr__(self) -> str:
        return f"Module({[*self, *self.functions]}, on {self._device.name})"

    def _repr_html_(self) -> str:
        return self.kernels.to_html(self._device.name)
