"""Making a page from a template, so that all text in it stays text."""

import json
import re
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import quote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import HTMLResponse

from ...core.reports import sentences
from ...core.reports.temporal_ui import visible
from ..phrases import counted, duration
from . import wording

PAGE_SIZE = 50


@dataclass(frozen=True)
class Paging:
    """One page of a long list."""

    total: int
    wanted: int
    size: int = PAGE_SIZE

    @property
    def pages(self) -> int:
        return max(-(-self.total // self.size), 1)

    @property
    def number(self) -> int:
        return min(max(self.wanted, 1), self.pages)

    @property
    def span(self) -> slice:
        return slice((self.number - 1) * self.size, min(self.number * self.size, self.total))


def address(request: Request, *parts: str, **query: object) -> str:
    """Under whatever path the inbox is mounted at."""
    path = "/".join((request.scope.get("root_path", ""), *(quote(part, safe="") for part in parts or ("",))))
    given = urlencode({name: value for name, value in query.items() if value})
    return f"{path}?{given}" if given else path


def render(request: Request, template: str, status: int = 200, /, **context: Any) -> HTMLResponse:
    page = _TEMPLATES.get_template(template).render({"person": None, **context}, url=partial(address, request))
    return HTMLResponse(page.encode(errors="replace"), status)


def _spelt_out(value: object) -> object:
    """Escaping leaves in the invisible characters with which text could reorder or hide a part of itself."""
    if isinstance(value, Markup) or not isinstance(value, str):
        return value
    return re.sub("[^\t\r\n\xa0\u202f]+", lambda found: visible(found[0]), value)


_TEMPLATES = Environment(
    loader=PackageLoader(__package__ or ""),
    autoescape=True,
    finalize=_spelt_out,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_FILTERS: dict[str, Any] = {
    "counted": counted,
    "duration": duration,
    "roughly": wording.roughly,
    "label": wording.label,
    "moment": wording.moment,
    "as_json": partial(json.dumps, indent=2, ensure_ascii=False),
    "thousands": "{:,}".format,
}
_TEMPLATES.filters.update(_FILTERS)  # pyright: ignore[reportUnknownMemberType]
_TEMPLATES.globals.update(sentences=sentences, words=wording)  # pyright: ignore
