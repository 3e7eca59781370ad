"""An MkDocs hook that shows the API reference where Jalon's source is.

The five source folders only become the package `jalon` when they are installed. mkdocstrings reads
files without importing them, so it is given a folder of links that has the installed layout.
"""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.plugins import event_priority

ROOT = Path(__file__).parent.parent
PACKAGES = ("core", "workflows", "activities", "worker", "starter")

_sources = TemporaryDirectory()


@event_priority(100)  # before mkdocstrings reads its settings
def on_config(config: MkDocsConfig) -> None:
    package = Path(_sources.name) / "jalon"
    if not package.exists():  # `mkdocs serve` calls this at each rebuild
        package.mkdir()
        (package / "__init__.py").touch()
        for name in PACKAGES:
            (package / name).symlink_to(ROOT / name)
    plugin = cast(Any, config.plugins["mkdocstrings"])
    plugin.config.handlers["python"]["paths"] = [_sources.name]
