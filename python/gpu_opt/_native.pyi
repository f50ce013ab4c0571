from collections.abc import Sequence
from typing import Any, NoReturn, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Sizes: TypeAlias = int | Sequence[int]

VERSION: str
MAX_INPUT_SIZE: int
OPTIONS: list[tuple[str, str, str | None]]

def run_command(words: list[str]) -> NoReturn: ...
def wait_for_compiles() -> None: ...

class Settings:
    def __init__(self, given: tuple[tuple[str, str], ...]) -> None: ...
    def compile(self, name: str, contents: bytes) -> tuple[str, list[bytes], str]: ...

class Device:
    name: str
    target: str
    backend: str
    def __init__(self, name: str, checks: str, stats: bool) -> None: ...
    def stats(self) -> str: ...
    def synchronize(self) -> None: ...

class Buffer:
    address: int
    _device: Device
    def __new__(cls, device: Device, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Self: ...
    def _write(self, array: NDArray[Any]) -> None: ...
    def _read_into(self, array: NDArray[Any]) -> None: ...

class Program:
    def __init__(self, device: Device, settings: Settings, name: str, contents: bytes) -> None: ...
    def describe(self) -> str: ...

class Kernel:
    def __new__(cls, program: Program, position: int, name: str) -> Self: ...
    def launch(
        self,
        grid: _Sizes,
        block: _Sizes,
        *arguments: object,
        shared: int = 0,
        cluster: _Sizes | None = None,
        stream: object = None,
    ) -> None: ...
    def time(
        self,
        grid: _Sizes,
        block: _Sizes,
        *arguments: object,
        shared: int = 0,
        cluster: _Sizes | None = None,
        stream: object = None,
        repeat: int = 10,
    ) -> float: ...
