"""Where in the user's own code an error came from."""

import sysconfig
import traceback
from pathlib import Path

_NOT_THE_USERS = (
    *(Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")),
    *(Path(__file__).parents[1].with_name(package) for package in ("core", "activities", "worker")),
)


def place_of(error: BaseException) -> str | None:
    """The last line of the user's own code on the way to `error`."""
    places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename:
        places.append((error.filename, error.lineno))
    for file, line in reversed(places):
        if Path(file).is_file() and not any(map(Path(file).is_relative_to, _NOT_THE_USERS)):
            return f"{file}:{line}"
    return None
