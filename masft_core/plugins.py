"""Users' own detectors and readers: how they are declared, and where their code comes from.

Code comes from a file that the user names, or from an installed package's entry point. Never from a project folder or
an upload.
"""

import hashlib
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, Literal, TypeVar

from masft_core.errors import MasftError

F = TypeVar("F", bound=Callable[..., Any])
PluginKind = Literal["detector", "reader"]
_DECLARED = "masft_plugin"


@dataclass(frozen=True)
class Plugin:
    kind: PluginKind
    name: str
    function: Callable[..., Any]
    mode: str = ""
    """The codebook's mode that a detector looks for."""
    code: str = ""
    """Or else the name of a code of its own."""

    @property
    def description(self) -> str:
        return " ".join((self.function.__doc__ or "").partition("\n\n")[0].split())

    def failure(self, error: BaseException) -> str:
        cause = str(error) if isinstance(error, MasftError) else f"{type(error).__name__}: {error}"
        return f"The {self.kind} “{self.name}” failed ({cause[:300]})."


@dataclass(frozen=True)
class PluginFile:
    """It holds the source, so that a worker on another machine runs the same."""

    path: str
    source: bytes


_served: list[PluginFile] = []


def serve_with(files: Iterable[PluginFile]) -> None:
    """For the work that this process's pages start."""
    _served[:] = files


def served() -> tuple[PluginFile, ...]:
    return tuple(_served)


def detector(function: Any = None, /, *, mode: str = "", code: str = "", name: str = "") -> Any:
    """Declares a function from a trace to findings, each a dict with `turn` and perhaps `quote` and `reason`.

    It looks for one `mode` of the codebook, or else for a `code` of its own, which by default has its name.
    """
    if isinstance(function, str):
        function, mode = None, function

    def declare(declared: F) -> F:
        own_name = name or _name_of(declared)
        setattr(declared, _DECLARED, Plugin("detector", own_name, declared, mode, "" if mode else code or own_name))
        return declared

    return declare(function) if function else declare


def reader(function: F) -> F:
    """Declares a function from a file's text to runs in our own format. For any other file it gives none."""
    setattr(function, _DECLARED, Plugin("reader", _name_of(function), function))
    return function


def _name_of(function: Callable[..., Any]) -> str:
    return getattr(function, "__name__", type(function).__name__).strip("<>_").replace("_", "-")


def plugin_of(function: Callable[..., Any], kind: PluginKind, name: str = "") -> Plugin:
    """A function that was not declared is taken with the defaults."""
    name = name or _name_of(function)
    return getattr(function, _DECLARED, None) or Plugin(kind, name, function, code=name if kind == "detector" else "")


def plugin_files(paths: Iterable[Path]) -> tuple[PluginFile, ...]:
    """Each is run once here, so that a fault shows before any work starts."""
    found = []
    for path in paths:
        try:
            found.append(PluginFile(str(path), path.read_bytes()))
        except OSError as error:
            raise MasftError(f"The plugin {path} cannot be read: {error.strerror}.") from error
        _declared_in(found[-1])
    return tuple(found)


def load(kind: PluginKind, files: Sequence[PluginFile]) -> list[Plugin]:
    """Those of these files, and then those of installed packages."""
    named = [plugin for file in files for plugin in _declared_in(file) if plugin.kind == kind]
    by_name: dict[str, Plugin] = {}
    for plugin in (*named, *_installed(kind)):
        by_name.setdefault(plugin.name, plugin)
    return list(by_name.values())


@cache
def _declared_in(file: PluginFile) -> list[Plugin]:
    module = ModuleType(f"masft_plugin_{hashlib.sha256(file.source).hexdigest()[:12]}")
    module.__file__, sys.modules[module.__name__] = file.path, module
    try:
        exec(compile(file.source, file.path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise MasftError(f"The plugin {file.path} failed to load ({type(error).__name__}: {error}).") from error
    found = [plugin for value in vars(module).values() if isinstance(plugin := getattr(value, _DECLARED, None), Plugin)]
    if not found:
        raise MasftError(f"The plugin {file.path} has no function with @masft_core.detector or @masft_core.reader.")
    return found


@cache
def _installed(kind: PluginKind) -> list[Plugin]:
    from importlib.metadata import entry_points

    found = []
    for entry in entry_points(group=f"masft.{kind}s"):
        try:
            found.append(plugin_of(entry.load(), kind, entry.name))
        except Exception as error:
            found.append(Plugin(kind, entry.name, _raising(error), code=entry.name))
    return found


def _raising(error: Exception) -> Callable[..., Any]:
    """An installed plugin that cannot be loaded fails on use, where it is named and holds up nothing else."""

    def fail(*_: object) -> None:
        raise MasftError(f"it cannot be loaded: {type(error).__name__}: {error}")

    return fail
