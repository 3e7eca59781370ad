"""Imports the user's own Python, and turns what goes wrong there into a message."""

import importlib
import importlib.util
import sys
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

from ..activities.tools.tracebacks import place_of
from ..core.base.data import digest_of
from ..core.base.errors import JalonError, did_you_mean


def import_source(source: str, folder: Path) -> ModuleType:
    """A file, by its path from `folder`, or a module, by its name."""
    path = (folder / Path(source).expanduser()).resolve()
    is_file = source.lower().endswith(".py") or "/" in source
    if is_file and not path.is_file():
        nearest = did_you_mean(path.name, [other.name for other in path.parent.glob("*.py")])
        raise JalonError(f'cannot import "{source}": there is no Python file {path}{nearest}')
    _make_importable(folder)
    try:
        return _import_file(path) if is_file else importlib.import_module(source)
    except (Exception, SystemExit) as error:
        cause = error.msg if isinstance(error, SyntaxError) else str(error)
        said = cause if isinstance(error, JalonError) else f"{type(error).__name__}: {cause}"
        if isinstance(error, ImportError) and error.name == "jalon":
            said += ": `tool` and `specialist` are in jalon.activities, and `Finding` and `Plan` in jalon.core"
        raise JalonError(f"{place_of(error) or f'cannot import {source!r}'}: {said}") from error


def _import_file(path: Path) -> ModuleType:
    root = next(parent for parent in path.parents if not (parent / "__init__.py").exists())
    _make_importable(root)
    name = ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
    # Under its own name if it can be, so that a sibling's `import tools` does not run it a second time.
    if _origin(name) == path:
        return importlib.import_module(name)
    name = f"{path.stem.replace('.', '_')}_{digest_of(str(path))[:8]}"
    if name not in sys.modules:
        loader = SourceFileLoader(name, str(path))
        spec = importlib.util.spec_from_file_location(name, path, loader=loader)
        assert spec, "a spec is made whenever a loader is given"
        sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _origin(name: str) -> Path | None:
    with suppress(ImportError, ValueError):
        if (spec := importlib.util.find_spec(name)) and spec.origin:
            return Path(spec.origin).resolve()
    return None


def _make_importable(folder: Path) -> None:
    # Last, so that a user's `email.py` or `mcp.py` cannot replace a library that is imported later.
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    importlib.invalidate_caches()
