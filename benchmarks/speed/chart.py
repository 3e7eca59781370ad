"""The races as bars, in an SVG that reads on a light page and on a dark one."""

from collections.abc import Sequence
from html import escape
from statistics import median

from .figures import Figures

_WIDTH, _LABELS, _BARS, _LINE = 760, 230, 440, 20
_STYLE = (
    "text{font:13px system-ui,sans-serif;fill:#1f2328}.title{font-weight:600;font-size:14px}"
    ".label{text-anchor:end}.jalon{fill:#d1471b}.peer{fill:#9aa4af}"
)


def chart(races: Sequence[Figures]) -> str:
    marks, y = ['<text x="16" y="26">Median time from start to result. Shorter is better; scales differ.</text>'], 26
    for race in races:
        times = {name: median(samples) for name, samples in race.samples.items() if not name.startswith("Release")}
        y += 2 * _LINE - 4
        marks.append(f'<text class="title" x="16" y="{y}">{escape(race.title)}</text>')
        for name, seconds in sorted(times.items(), key=lambda pair: pair[1]):
            y += _LINE
            length, kind = _BARS * seconds / max(times.values()), "jalon" if name.startswith("Jalon") else "peer"
            marks += [
                f'<text class="label" x="{_LABELS - 8}" y="{y}">{escape(name)}</text>',
                f'<rect class="{kind}" x="{_LABELS}" y="{y - 12}" width="{length:.1f}" height="14" rx="2"/>',
                f'<text x="{_LABELS + length + 6:.1f}" y="{y}">{seconds * 1000:,.0f} ms</text>',
            ]
    size = f'width="{_WIDTH}" height="{y + _LINE}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {_WIDTH} {y + _LINE}" role="img">'
    head = ["<title>Jalon beside Temporal, LangGraph and DBOS</title>", f"<style>{_STYLE}</style>"]
    return "\n".join([opening, *head, f'<rect {size} rx="6" fill="#fff"/>', *marks, "</svg>\n"])
