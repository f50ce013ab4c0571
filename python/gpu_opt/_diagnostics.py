"""Errors and warnings."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Location:
    """A place in a source. Lines and columns count from 1, and columns count bytes."""

    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


@dataclass(frozen=True)
class Note:
    """A further fact about a diagnostic."""

    message: str
    location: Location | None = None


@dataclass(frozen=True)
class Diagnostic:
    """One error, warning or remark, with the fields of `--diagnostics=json`. It prints as the command shows it."""

    severity: str
    kind: str
    message: str
    text: str
    location: Location | None = None
    notes: tuple[Note, ...] = ()
    help: str | None = None

    def __str__(self) -> str:
        return self.text


class Error(Exception):
    """Any failure. It prints as the command shows it, and `diagnostics` has its errors and any warnings before them."""

    __module__ = "gpu_opt"

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = list(diagnostics)
        super().__init__(self.diagnostics)

    @property
    def kind(self) -> str:
        """What the first error is about, such as `input`, `usage` or `device`."""
        return next(it.kind for it in self.diagnostics if it.severity == "error")

    def __str__(self) -> str:
        return "\n".join(diagnostic.text for diagnostic in self.diagnostics)

    def __repr__(self) -> str:
        return f"gpu_opt.Error({str(self)!r})"


class UnknownName(Error, KeyError):
    """The error of a lookup, which is also what Python's mappings raise."""


def problem(kind: str, message: str, help: str | None = None) -> Diagnostic:
    """An error that has no place in a source."""
    text = f"error: {message}" + (f"\n  = help: {help}" if help else "")
    return Diagnostic("error", kind, message, text, help=help)


def usage(message: str, help: str | None = None) -> Error:
    """A mistake in a call."""
    return Error([problem("usage", message, help)])


def diagnostics_of(described: list[dict[str, Any]]) -> list[Diagnostic]:
    """Reads the native module's JSON."""

    def location(fields: dict[str, Any]) -> Location | None:
        return Location(**fields["location"]) if "location" in fields else None

    diagnostics = []
    for fields in described:
        notes = tuple(Note(note["message"], location(note)) for note in fields.get("notes", ()))
        head = fields["severity"], fields["kind"], fields["message"], fields["text"].rstrip("\n")
        diagnostics.append(Diagnostic(*head, location(fields), notes, fields.get("help")))
    return diagnostics


def error_of(described: str) -> Error:
    """The native module raises what this returns."""
    return Error(diagnostics_of(json.loads(described)))
