"""Look up methods by name: the built-in methods, and a plug-in for each file in LINKY_METHODS.

Only that environment variable loads code. A name from a request is a lookup key, and never a path.
"""

import os
import re
import sys
import traceback
from collections.abc import Iterator, Mapping
from dataclasses import fields
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from threading import RLock
from typing import Any

from linkage.exceptions import InputError, quote_value
from linkage.methods import andist, baseline, cnl, fusion, ulink
from linkage.methods.method import Method, Parameters
from linkage.methods.standard import declarations

METHOD_GROUPS: dict[str, dict[str, Method[Any]]] = {
    "Several signals": {"fusion": fusion.METHOD, "ulink": ulink.METHOD, "cnl": cnl.METHOD},
    "Names or features": {
        "baseline": baseline.METHOD,
        "andist": andist.METHOD,
        "tfidf": declarations.TFIDF,
        "cosine": declarations.COSINE,
    },
    "Graph consistency": {"isorank": declarations.ISORANK, "final": declarations.FINAL},
    "Graph embeddings": {
        "regal": declarations.REGAL,
        "ione": declarations.IONE,
        "bright": declarations.BRIGHT,
    },
    "Optimal transport": {"parrot": declarations.PARROT, "joena": declarations.JOENA},
}
BUILT_IN = {name: method for methods in METHOD_GROUPS.values() for name, method in methods.items()}

# The arguments of `link`, which share one namespace with a method's parameters.
_RESERVED_NAMES = {"dataset", "method", "split", "progress"}


class MethodRegistry(Mapping[str, Method[Any]]):
    """Map names to methods. A plug-in is loaded on first access, so that it can import all of `linkage`."""

    def __init__(self, built_in: dict[str, Method[Any]]) -> None:
        self._built_in = built_in
        self._plugins: dict[Path, Method[Any]] = {}
        self._lock = RLock()

    def __getitem__(self, name: str) -> Method[Any]:
        if name in self._built_in:
            return self._built_in[name]
        path = self.get_plugin_paths()[name]
        with self._lock:
            if path not in self._plugins:
                self._plugins[path] = _load_plugin(path)
        return self._plugins[path]

    def __iter__(self) -> Iterator[str]:
        return iter([*self._built_in, *self.get_plugin_paths()])

    def __len__(self) -> int:
        return len(self._built_in) + len(self.get_plugin_paths())

    def get_plugin_paths(self) -> dict[str, Path]:
        """Return the paths in LINKY_METHODS by method name."""
        paths: dict[str, Path] = {}
        for entry in filter(None, os.environ.get("LINKY_METHODS", "").split(os.pathsep)):
            path = Path(entry).expanduser().absolute()
            if not re.fullmatch(r"\w[\w-]{0,39}\.py", path.name):
                raise InputError("LINKY_METHODS must name Python files, such as my_method.py.", entry)
            if path.stem in self._built_in or paths.setdefault(path.stem, path) != path:
                raise InputError(f"a method named {path.stem} already exists. Rename the file.", entry)
        return paths


METHODS = MethodRegistry(BUILT_IN)


def get_method(name: str) -> Method[Any]:
    """Return the method registered as `name`, or raise InputError."""
    if name not in METHODS:
        raise InputError(f"There is no method {quote_value(name)}. Choose one of: {', '.join(METHODS)}.")
    return METHODS[name]


def get_method_group(name: str) -> str:
    """Return the title of the group in which the method `name` is listed."""
    return next((group for group, methods in METHOD_GROUPS.items() if name in methods), "Plug-ins")


def _load_plugin(path: Path) -> Method[Any]:
    """Execute the file at `path`, and return its validated METHOD."""
    filename = str(path)
    if not path.is_file():
        raise InputError("LINKY_METHODS names this file, and it does not exist.", filename)
    spec = spec_from_file_location(f"linky_method_{path.stem}", path)
    assert spec and spec.loader
    module = module_from_spec(spec)
    sys.modules[spec.name] = module
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == filename]
        line_number = frames[-1].lineno if frames else None
        raise InputError(f"{type(error).__name__}: {error}", filename, line_number) from error
    method = getattr(module, "METHOD", None)
    if not isinstance(method, Method):
        raise InputError("the file must define METHOD = Method(...).", filename)
    _validate_parameter_class(method.parameters, filename)
    return method


def _validate_parameter_class(parameter_class: Any, filename: str) -> None:
    if not (isinstance(parameter_class, type) and issubclass(parameter_class, Parameters)):
        raise InputError(
            f"`parameters` must be Parameters or a dataclass that extends it, got {parameter_class!r}.",
            filename,
        )
    for spec in fields(parameter_class):
        if spec.name in _RESERVED_NAMES:
            raise InputError(f"a parameter cannot be named {spec.name}, which is reserved.", filename)
        if "label" not in spec.metadata or type(spec.default) not in (bool, int, float, str):
            raise InputError(
                f"declare {spec.name} with parameter(...) and a default of type bool, int, float or str.",
                filename,
            )
