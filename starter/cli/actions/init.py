"""Copies the shop example, as the start of a user's own project."""

from pathlib import Path

from ....core.base.errors import JalonError

# The same place in a checkout and in an installed package, where it is `jalon/examples/shop`.
_SHOP = Path(__file__).parents[3] / "examples" / "shop"
_SOURCES = (".py", ".yaml", ".md", ".sql")
_IGNORED = "# Runs, journals and the private signing key\n.jalon/\nshop.db\n__pycache__/\n"


def write_shop(folder: Path) -> list[str]:
    """The names of the files written. If one is in the way, none is written."""
    files = {path.name: path.read_bytes() for path in sorted(_SHOP.iterdir()) if path.suffix in _SOURCES}
    try:
        if taken := [name for name in files if (folder / name).exists()]:
            raise JalonError(f"{folder} already has {', '.join(taken)}: name a new folder, as in `jalon init shop`")
        if not (folder / ".gitignore").exists():
            files[".gitignore"] = _IGNORED.encode()
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (folder / name).write_bytes(content)
    except OSError as error:
        raise JalonError(f"cannot write a project in {folder}: {error.strerror}") from None
    return list(files)
