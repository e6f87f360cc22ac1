"""Builds HTML in which text is escaped unless it is marked as markup, and the page that holds it."""

import os
import re
from collections.abc import Iterable, Sequence
from html import escape

from fastid.tables.targets import PAGE
from fastid.tables.writing import write_bytes
from fastid.version import __version__

_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0e-\x1f\x7f\u202a-\u202e\u2066-\u2069]")
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_STYLE = """
:root { color-scheme: light dark; --ink: #1c2128; --soft: #57606a; --line: #d5dae0; --paper: #fff;
  --tint: #f3f5f7; --member: #0b66b2; --stranger: #b8500a }
@media screen and (prefers-color-scheme: dark) { :root { --ink: #e3e7ec; --soft: #a0a9b4; --line: #39414b;
  --paper: #14181d; --tint: #1f252c; --member: #6db3f2; --stranger: #f2a261 } }
* { box-sizing: border-box }
body { max-width: 62rem; margin: 0 auto; padding: 1.5rem 1rem; font: 1rem/1.5 system-ui, sans-serif;
  color: var(--ink); background: var(--paper); overflow-wrap: anywhere }
h1 { font-size: 1.6rem; line-height: 1.25; margin: 0 0 .5rem }
h2 { font-size: 1.2rem; margin: 2.2rem 0 .6rem; padding-top: 1rem; border-top: 1px solid var(--line) }
h3 { font-size: 1rem; margin: 0 0 .3rem }
h2, h3 { break-after: avoid }
p { margin: .5rem 0 }
summary { cursor: pointer; color: var(--member) }
ul { padding-left: 1.2rem }
figure { margin: 0 }
figure, article, tr, .tiles { break-inside: avoid }
figcaption, footer, .soft { color: var(--soft); font-size: .9rem }
footer { margin-top: 2.5rem }
table { border-collapse: collapse; width: 100%; font-size: .9rem; font-variant-numeric: tabular-nums }
th, td { text-align: left; padding: .3rem .6rem .3rem 0; border-bottom: 1px solid var(--line);
  vertical-align: top }
th { color: var(--soft); font-weight: 600; overflow-wrap: normal }
td:first-child { min-width: 6.5em }
.figures td:nth-child(-n+2) { white-space: nowrap }
.tiles { display: grid; grid-template-columns: repeat(auto-fit, minmax(8.5rem, 1fr)); gap: .6rem;
  margin: 1rem 0 }
.tiles div, article { background: var(--tint); border: 1px solid var(--line); border-radius: .4rem;
  padding: .7rem .8rem }
.tiles b { display: block; font-size: 1.4rem }
.pair { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(20rem, 100%), 1fr)); gap: 1.2rem }
@media (min-width: 45rem) { .pair { grid-template-columns: 1fr 1fr } }
@media (max-width: 30rem) { table { font-size: .8rem } th, td { padding-right: .4rem } }
article table { table-layout: fixed }
article th:first-child { width: 28% }
article p { font-size: .9rem }
.member { color: var(--member) }
.stranger { color: var(--stranger) }
.bar { display: block; height: .4rem; background: currentColor; border-radius: .2rem; margin-bottom: .2rem;
  print-color-adjust: exact; -webkit-print-color-adjust: exact }
svg { display: block; width: 100%; height: auto; font-size: 13px }
svg text { fill: var(--soft) }
svg .grid { stroke: var(--line) }
svg .mark { stroke: var(--ink); stroke-dasharray: 2 3 }
svg polyline { fill: none; stroke: currentColor; stroke-width: 2; stroke-linejoin: round }
svg polyline.stranger { stroke-dasharray: 6 3 }
svg polygon { fill: currentColor; opacity: .14 }
svg circle { fill: currentColor; fill-opacity: .75 }
"""


class Markup(str):
    """Text that is already HTML."""


def tag(name: str, *children: str, **attributes: object) -> Markup:
    """An underscore in an attribute's name is a hyphen, or is dropped if it comes last."""
    pairs = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(str(v))}"' for key, v in attributes.items()
    )
    inner = "".join(c if isinstance(c, Markup) else escape(_CONTROLS.sub("\ufffd", c)) for c in children)
    return Markup(f"<{name}{pairs}>{inner}</{name}>")


def table(titles: Sequence[str], rows: Iterable[Sequence[str]], **attributes: object) -> Markup:
    head = tag("thead", tag("tr", *(tag("th", title) for title in titles)))
    body = tag("tbody", *(tag("tr", *(tag("td", cell) for cell in row)) for row in rows))
    return tag("table", head, body, **attributes)


def tiles(*items: tuple[str, str]) -> Markup:
    """Large figures, each above its label."""
    return tag("div", *(tag("div", tag("b", value), label) for value, label in items), class_="tiles")


def section(title: str, *children: str) -> Markup:
    return tag("section", tag("h2", title), *children)


def document(title: str, *children: str) -> str:
    footer = tag("footer", f"Made by fastid {__version__}. It shows people's records: share it with care.")
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        f"{tag('title', title)}<style>{_STYLE}</style></head>\n"
        f"{tag('body', tag('h1', title), *children, footer)}</html>\n"
    )


def write_page(page: str, path: str | os.PathLike[str]) -> None:
    write_bytes(page.encode(errors="replace"), path, PAGE)  # A file's name may hold half a character.
