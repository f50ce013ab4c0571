"""What a compile makes. All of it is plain data, which pickles and compares."""

from dataclasses import dataclass, field
from typing import Any

from gpu_opt._diagnostics import Diagnostic


@dataclass(frozen=True)
class KernelInfo:
    """A kernel's resources, for either vendor. What its object does not say is `None`.

    `entry` is the kernel in the JSON of `--report`. Its keys are attributes too, as in `kernel.sgpr_count`.
    """

    name: str
    registers: int | None
    shared_memory: int | None
    scratch: int | None
    spills: int | None
    entry: dict[str, Any] = field(repr=False, hash=False)
    _cells: dict[str, str | None] = field(repr=False, hash=False)

    def __getattr__(self, key: str) -> Any:
        try:
            return self.__dict__["entry"][key]
        except KeyError:
            raise AttributeError(f"the kernel's table has no {key!r}") from None

    def _repr_html_(self) -> str:
        return KernelTable([self])._repr_html_()


class KernelTable(list[KernelInfo]):
    """An object's kernels, sorted by name. A notebook shows them as a table."""

    def _repr_html_(self) -> str:
        return self.to_html()

    def to_html(self, caption: str = "") -> str:
        """The table of `--report`, in HTML."""
        from html import escape

        def row(tag: str, cells: list[str]) -> str:
            return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        titles = [title for title in (self[0]._cells if self else ()) if any(it._cells[title] for it in self)]
        head = row("th", ["kernel", *titles])
        body = "".join(row("td", [it.name, *(it._cells[title] or "-" for title in titles)]) for it in self)
        return f"<table><caption>{escape(caption)}</caption><thead>{head}</thead><tbody>{body}</tbody></table>"


@dataclass(frozen=True)
class Object:
    """One `gpu.module` compiled for one target. `format` is as in `--report`: `hsaco`, `fatbin`, `ptx` and so on."""

    module: str
    target: str
    format: str
    bytes: bytes = field(repr=False)
    kernels: KernelTable = field(hash=False)

    def _repr_html_(self) -> str:
        return self.kernels.to_html(f"@{self.module} for {self.target} ({self.format})")


@dataclass(frozen=True)
class Output:
    """The objects by module and then by target, the whole program with its `gpu.binary`s, and the warnings."""

    objects: list[Object]
    mlir: str = field(repr=False)
    warnings: list[Diagnostic]
    cache_hits: int = field(compare=False)

    def _repr_html_(self) -> str:
        from html import escape

        warnings = "".join(f"<pre>{escape(warning.text)}</pre>" for warning in self.warnings)
        return warnings + "".join(it._repr_html_() for it in self.objects)


def kernels_of(described: dict[str, Any]) -> KernelTable:
    """Reads the native module's JSON for an object."""
    table = KernelTable()
    for it in described["kernels"]:
        resources = it["registers"], it["shared_memory"], it["scratch"], it["spills"]
        table.append(KernelInfo(it["name"], *resources, it["entry"], dict(it["cells"])))
    return table
