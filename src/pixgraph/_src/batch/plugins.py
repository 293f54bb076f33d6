"""--plugin: Python files that register ops. The user names them, and a model never does."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import sys
import traceback
from collections.abc import Iterable
from pathlib import Path

from pixgraph._src.core.identifiers import identifier

_sources: dict[Path, bytes] = {}


def load_plugins(paths: Iterable[Path] | None) -> None:
    for path in paths or ():
        if not path.is_file():
            raise FileNotFoundError(f"The plugin {path} is not a file.")
        try:
            _import(path.resolve())
            _sources.setdefault(path.resolve(), path.read_bytes())
        except (Exception, SystemExit) as error:
            raise ValueError(f"{path}{_line_and_cause(error, path.resolve())}") from None


def source_as_loaded(path: Path) -> bytes:
    """A plugin is run once in a process, which a worker may long outlive."""
    if (source := _sources[path.resolve()]) != path.read_bytes():
        raise ValueError(
            f"The plugin {path} has changed since it was loaded. Restart Python, or the workers."
        )
    return source


def _import(path: Path) -> None:
    """Run it once, even if another plugin imports it too. It may import the files beside it."""
    if getattr(sys.modules.get(path.stem), "__file__", None) == str(path):
        return
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    found = path.stem.isidentifier() and path.stem not in sys.modules
    spec = importlib.util.find_spec(path.stem) if found else None
    # Its own name may be that of another module, such as numpy.py.
    is_free = spec is not None and spec.origin == str(path)
    name = path.stem if is_free else identifier(f"plugin_{path}")
    if name not in sys.modules:
        loader = importlib.machinery.SourceFileLoader(name, str(path))
        spec = importlib.util.spec_from_file_location(name, path, loader=loader)
        assert spec is not None
        sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise


def _line_and_cause(error: BaseException, path: Path) -> str:
    if isinstance(error, SyntaxError) and error.filename == str(path):
        return f":{error.lineno}: {type(error).__name__}: {error.msg}"
    frames = traceback.walk_tb(error.__traceback__)
    lines = [f":{line}" for frame, line in frames if frame.f_code.co_filename == str(path)]
    return f"{''.join(lines[-1:])}: {type(error).__name__}: {error}"
