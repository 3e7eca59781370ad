"""Finds and loads a project: its configuration, and the files and code that it names."""

import logging
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from io import StringIO
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from ..activities.secrets import is_secret_name, remember_secret
from ..core.base import paths
from ..core.base.data import Json
from ..core.base.errors import Invalid, JalonError, Problem, did_you_mean
from ..core.base.limits import MAX_DOCUMENT_BYTES, MB
from ..core.config.approvers import Approver
from ..core.config.configuration import Configuration
from ..core.config.pasted import with_pasted_servers
from ..core.config.schedules import Schedule
from ..core.config.settings import Agent
from ..core.documents import Document, read_document
from .modules import import_source

if TYPE_CHECKING:
    from temporalio.converter import PayloadCodec

    from ..activities.specialists.panel import Panel
    from ..activities.store.store import Store
    from ..activities.tree.message_handlers import MessageHandler

_FILE_NAMES = ("jalon.yaml", "jalon.yml")
_ENV_FILE = ".env"
_VARIABLE = re.compile(r"\$(\$?)\{(?:env:(?!-))?([A-Za-z_]\w*)(?::-([^}]*))?\}")
_TEXT_FILE = re.compile(r"(\S+|\.{0,2}/.+)\.(md|markdown|txt|rst)", re.IGNORECASE)
_STORE_FILE = re.compile(r"(sqlite[+\w]*:///)?((?!:memory:|postgres(ql)?:|.*(://|=)).+)", re.IGNORECASE)

_logger = logging.getLogger("jalon")


@dataclass(frozen=True)
class Project:
    """A configuration in its place. Nothing is created, and no code of the user's runs, until it is asked for."""

    configuration: Configuration
    folder: Path
    home: Path
    """The state folder."""
    file: Path | None = None

    @property
    def workspace(self) -> Path:
        return _beside(self.folder, self.configuration.workspace)

    @property
    def private(self) -> list[Path]:
        """The files that no tool may read or write. A folder named `.env` is a virtual environment."""
        secrets = None if (self.folder / _ENV_FILE).is_dir() else self.folder / _ENV_FILE
        return [path for path in (self.file, self.signing_key, secrets, *self._approvers_files()) if path]

    def _approvers_files(self) -> list[Path]:
        """A project with no `approvers` may have a folder of that name for its own ends."""
        made = [*self.key_folder.glob("*.pub.pem")]
        private = (path.with_name(path.name.removesuffix(".pub.pem") + ".pem") for path in made)
        pairs = [each for pair in zip(private, made, strict=True) if pair[0].exists() for each in pair]
        own = [Path(named).expanduser()] if (named := os.environ.get("JALON_KEY")) else []
        return [*own, *([self.key_folder] if self.configuration.approvers else pairs)]

    @property
    def key_folder(self) -> Path:
        """Where `jalon approver new` writes."""
        return self.folder / "keys"

    @property
    def approvers(self) -> dict[str, Approver]:
        return {
            name: each.model_copy(update={"key": tuple(_beside(self.folder, str(path)) for path in each.keys)})
            for name, each in self.configuration.approvers.items()
        }

    @property
    def store_url(self) -> str | None:
        """None stands for the store's own default, SQLite in the state folder."""
        setting = self.configuration.store or os.environ.get("JALON_STORE")
        if found := _STORE_FILE.fullmatch(setting or ""):
            return f"{found[1] or ''}{_beside(self.folder, found[2])}"
        return setting or None

    def store(self) -> "Store":
        from ..activities.store.encoding import Encoding
        from ..activities.store.store import Store

        store = Store(self.store_url, self.home, self.signing_key)
        store.values.encoding = Encoding(lambda: self.codec)
        return store

    @cached_property
    def codec(self) -> "PayloadCodec | None":
        if not (target := self.configuration.codec):
            return None
        from temporalio.converter import PayloadCodec

        found = self.load(target)
        try:
            codec = found() if callable(found) else found
        except Exception as error:
            raise JalonError(f'codec: calling "{target}" with no arguments raised {error!r}') from error
        if not isinstance(codec, PayloadCodec):
            raise JalonError(f'codec: "{target}" must be a PayloadCodec, or a class or function that makes one')
        return codec

    def hooks(self) -> dict[str, Any]:
        return {name: self.load(target) for name, target in self.configuration.hooks if target}

    @property
    def signing_key(self) -> Path | None:
        return _beside(self.folder, key) if (key := self.configuration.signing_key) else None

    @cached_property
    def agents(self) -> dict[str, Agent]:
        return self.configuration.resolved_agents()

    def modules(self) -> list[ModuleType]:
        return [import_source(source, self.folder) for source in self.configuration.tools if not _names_one(source)]

    def tools(self) -> list[Any]:
        """The tools that the modules define or import, and those in a module's list or tuple of tools.

        Those of other frameworks are as they were written.
        """
        from ..activities.tools.frameworks.adopting import is_foreign_tool
        from ..activities.tools.hidden import hidden_tools
        from ..activities.tools.tool import is_tool

        found = dict.fromkeys(filter(is_tool, self._declared()))
        for module in self.modules():
            for warning in hidden_tools(module, found):
                _logger.warning("%s", warning)
        # A module may hold one only to wrap it in a tool of the same name.
        own = {each.name for each in found}
        foreign = [each for each in self._declared() if is_foreign_tool(each) and each.name not in own]
        return [*found, *foreign, *(self.load(source) for source in self.configuration.tools if _names_one(source))]

    @cached_property
    def panel(self) -> "Panel":
        """The specialists, found as tools are, under the configuration's settings."""
        from ..activities.specialists.panel import Panel
        from ..activities.specialists.specialist import is_specialist

        settings = self.configuration
        if settings.embedding_model and (folder := _beside(self.folder, settings.embedding_model)).is_dir():
            settings = settings.model_copy(update={"embedding_model": str(folder)})
        return Panel(dict.fromkeys(filter(is_specialist, self._declared())), settings)

    def schedules(self) -> dict[str, Schedule]:
        return {
            name: each.model_copy(update={"plan": each.plan and str(_beside(self.folder, each.plan))})
            for name, each in self.configuration.schedules.items()
        }

    def handlers(self) -> "list[MessageHandler]":
        """The functions that answer for an agent, found as tools are."""
        from ..activities.tree.message_handlers import MessageHandler

        return list(dict.fromkeys(each for each in self._declared() if type(each) is MessageHandler))

    def _declared(self) -> list[Any]:
        values = [value for module in self.modules() for value in vars(module).values()]
        return values + [item for value in values if type(value) in (list, tuple) for item in value]

    def load(self, target: str) -> Any:
        """The object that "file.py:name" or "module:name" stands for."""
        source, _, name = target.rpartition(":")
        if not (source and name.isidentifier()):
            raise JalonError(f'"{target}" names no Python object: write "file.py:name" or "module:name"')
        module = import_source(source, self.folder)
        if not hasattr(module, name):
            raise JalonError(f'{source} has no "{name}"{did_you_mean(name, vars(module))}')
        return getattr(module, name)


def load_project(path: Path | None = None) -> Project:
    """From `path` (a file or its folder), else JALON_CONFIG, else the current folder, where there may be none."""
    file = _find(path)
    folder = file.parent.resolve() if file else Path.cwd()
    home = _beside(Path.cwd(), named) if (named := os.environ.get("JALON_HOME")) else folder / ".jalon"
    configuration = _read(file, folder) if file else Configuration()
    return Project(configuration, folder, home, file=file and folder / file.name)


def load_env_file(path: Path | None = None) -> list[str]:
    """Adds the project's `.env` to the environment, where that has no such variable, and returns any warnings.

    Its faults are no errors, since the file may be meant for another program.
    """
    configuration = _find(path)
    file = (configuration.parent if configuration else Path()) / _ENV_FILE
    if not file.is_file():
        return []
    from dotenv.main import resolve_variables
    from dotenv.parser import parse_stream

    try:
        lines = list(parse_stream(StringIO(read_text(file))))
        written = resolve_variables([(line.key, line.value) for line in lines if line.key], override=False)
        for name, value in written.items():
            if value is not None and name != "JALON_CONFIG":  # that one has chosen this file
                os.environ.setdefault(name, value)
    except JalonError as error:
        return [f"{error}; it was not read"]
    except (ValueError, OSError):
        return [f"{file}: it holds a character that the environment cannot: save it as UTF-8, and use a UTF-8 locale"]
    faulty = (line for line in lines if line.error or (line.key and line.value is None))
    return [f"{file}:{line.original.line}: this is not NAME=value, and was skipped" for line in faulty]


def read_text(path: Path) -> str:
    """A text file that a user names."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_DOCUMENT_BYTES + 1)
        if len(content) > MAX_DOCUMENT_BYTES:
            raise JalonError(f"{path}: the file is larger than {MAX_DOCUMENT_BYTES // MB} MB")
        return content.decode("utf-8-sig").replace("\r\n", "\n")
    except FileNotFoundError:
        nearest = did_you_mean(path.name, [other.name for other in path.parent.glob("*")])
        raise JalonError(f"{path}: no such file{nearest}") from None
    except IsADirectoryError:
        raise JalonError(f"{path}: this is a folder; name a file in it") from None
    except OSError as error:
        raise JalonError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise JalonError(f"{path}:{line}: this is not UTF-8 text; save the file as UTF-8") from None


def text_or_file(value: str, folder: Path) -> str:
    """The text of the file that `value` names, or else `value`. What reads as a file's name has to be one."""
    name = value.strip()
    is_file = _TEXT_FILE.fullmatch(name) or os.path.isfile(_beside(folder, name))  # noqa: PTH113 (a long text is no error)
    return read_text(_beside(folder, name)) if is_file else value


def expand_variables(document: Document) -> Document:
    """With `${VAR}` and `${VAR:-default}` filled in. This follows parsing, so a value cannot alter the structure."""
    problems: list[Problem] = []

    def fill(found: re.Match[str], path: paths.Path) -> str:
        escaped, name, default = found.groups()
        if escaped:
            return found[0][1:]
        if default is None and name not in os.environ:
            advice = f"set it, or give a default with ${{{name}:-value}}"
            problems.append(document.problem(path, f"the environment variable {name} is not set: {advice}"))
        value = os.environ.get(name) or default or ""
        if is_secret_name(name) or _holds_secrets(path):
            remember_secret(value)
        return value

    data = _map_texts(document.data, lambda text, path: _VARIABLE.sub(lambda found: fill(found, path), text))
    if problems:
        raise Invalid(problems)
    return replace(document, data=data)


def _holds_secrets(path: paths.Path) -> bool:
    match path:
        case ("mcp", _, "env", str(name)):
            return is_secret_name(name)
        case _:
            return path[:1] == ("notify",) or (path[:1], path[2:3]) == (("mcp",), ("headers",))


def _names_one(source: str) -> bool:
    file, _, name = source.rpartition(":")
    return bool(file) and name.isidentifier()


def _find(path: Path | None) -> Path | None:
    named = path or (Path(variable) if (variable := os.environ.get("JALON_CONFIG")) else None)
    place = named.expanduser() if named else Path()
    if not place.is_dir():
        return place
    found = sorted(entry for entry in place.glob("*") if entry.name.lower() in _FILE_NAMES)
    if len(found) > 1:
        raise JalonError(f"both {found[0]} and {found[1]} exist: remove one, or choose with --config")
    if named and not found:
        raise JalonError(f"{named}: there is no jalon.yaml in this folder; `jalon init` writes one")
    return found[0] if found else None


def _read(file: Path, folder: Path) -> Configuration:
    text = read_text(file)
    if all(line.strip() in ("", "---") or line.lstrip().startswith("#") for line in text.splitlines()):
        return Configuration()
    document = expand_variables(with_pasted_servers(read_document(text, str(file))))
    written = document.build(Configuration)
    problems: list[Problem] = []

    def load(value: str, *path: str) -> str:
        try:
            return text_or_file(value, folder)
        except JalonError as error:
            problems.append(document.problem(path, f"{paths.dotted(path)}: {error}"))
            return value

    agents = {
        name: agent.model_copy(update={"instructions": load(agent.instructions, "agents", name, "instructions")})
        for name, agent in written.agents.items()
    }
    prompts = {name: load(prompt, "prompts", name) for name, prompt in written.prompts.items()}
    servers = {
        name: server if server.url else server.model_copy(update={"cwd": str(_beside(folder, server.cwd or "."))})
        for name, server in written.mcp.items()
    }
    if problems:
        raise Invalid(problems)
    return written.model_copy(update={"agents": agents, "prompts": prompts, "mcp": servers})


def _map_texts(value: Json, change: Callable[[str, paths.Path], str], path: paths.Path = ()) -> Json:
    if type(value) not in (dict, list):
        return change(value, path) if isinstance(value, str) else value
    entries = {key: _map_texts(each, change, (*path, key)) for key, each in paths.members(value)}
    return entries if type(value) is dict else list(entries.values())


def _beside(folder: Path, path: str) -> Path:
    return Path(os.path.normpath(folder / (Path(path).expanduser() if path.startswith("~/") else path)))
