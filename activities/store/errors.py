"""The store's errors that a caller acts on."""

from ...core.base.errors import JalonError


class StoreUnavailable(JalonError):
    """The database cannot be reached just now. The same call may be tried again."""


class RunIdTaken(JalonError):
    """The store holds a different run under this id."""


class RunErased(JalonError):
    def __init__(self, run: str) -> None:
        super().__init__(f'run "{run}" was erased, and its id cannot be used again: `jalon audit show` says when')


class Superseded(JalonError):
    """A batch came from an execution that a reset or a continue-as-new has replaced."""
