"""Writing a page of event cards, and reading the cards of one back."""

import os
from collections.abc import Iterable
from html import escape
from html.parser import HTMLParser
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote_to_bytes

from mfcli.wording import clock_time, counted

_POLICY = (
    "default-src 'none'; img-src data:; media-src 'self' file:; "
    "style-src 'unsafe-inline'; script-src 'unsafe-inline'"
)
_ORDERS = {"place": "Time", "length": "Length", "objects": "Objects", "score": "Score"}


class Card(NamedTuple):
    number: int
    start: float
    length: float
    objects: int
    score: float
    thumbnail: str
    """The attributes of its image."""
    clip: Path | None = None
    source: tuple[str, Path] | None = None
    """In an index: the name of the input, and its own page."""


def write_page(file: Path, page: Path, title: str, header: str, cards: Iterable[Card]) -> None:
    """`file` is to become `page`. `header` is HTML, and all else is text."""
    style, script = (Path(__file__).with_suffix(each).read_text() for each in (".css", ".js"))
    buttons = "".join(
        f'<button data-key="{key}"{" data-order=1" * (key == "place")}>{label}</button>'
        for key, label in _ORDERS.items()
    )
    with file.open("w", encoding="utf-8", errors="replace") as out:
        out.write(
            '<!doctype html>\n<html lang="en"><meta charset="utf-8">\n'
            '<meta name="generator" content="mf">\n'
            '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
            f"<title>{escape(title)}</title>\n<style>\n{style}</style>\n"
            f"<header><h1>{escape(title)}</h1>\n{header}</header>\n<nav>Sort by {buttons}</nav><ol>"
        )
        out.writelines(_card(card, page) for card in cards)
        out.write(f"</ol>\n<script>\n{script}</script></html>\n")


def _card(card: Card, page: Path) -> str:
    number, start, length, objects, score, thumbnail, clip, source = card
    play = f'<a class="clip" href="{link(clip, page)}">Play</a>' if clip else ""
    name = (
        f'<p><a href="{link(source[1], page)}#event{number}">{escape(source[0])}</a>'
        if source
        else ""
    )
    seconds = f"{length:.1f} s" if length < 60 else clock_time(length)[:-3]
    return (
        f'<li{f" id=event{number}" * (source is None)} data-start="{start}" data-length="{length}" '
        f'data-objects="{objects}" data-score="{score}">'
        f'<img alt="Event {number}" loading="lazy" {thumbnail}>{name}'
        f"<p>{play}<b>{clock_time(start)[:-1]}</b> for {seconds}"
        f"<p><small>No. {number}, {counted(objects, 'object')}, score {score:.2f}</small></li>\n"
    )


def link(target: Path, page: Path) -> str:
    """Relative, so that the folder can be moved."""
    way = Path(os.path.relpath(target.absolute(), page.absolute().parent))
    return quote(os.fsencode(way.as_posix()))


class Page(HTMLParser):
    """What a page of ours holds. Any other has no title."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path, self._is_ours, self._tag = path, False, ""
        self.title = ""
        self.cards: list[Card] = []
        self.listed: list[Path] = []
        """Of an index, the pages that it was made from."""
        self.feed(path.read_text(encoding="utf-8", errors="replace"))

    def handle_starttag(self, tag: str, attributes: list[tuple[str, str | None]]) -> None:
        given, self._tag = {name: value or "" for name, value in attributes}, tag
        self._is_ours |= given == {"name": "generator", "content": "mf"}
        if not self._is_ours:
            return
        if tag == "li" and "data-start" in given:
            start, length, objects, score = (
                float(given[f"data-{key}"]) for key in Card._fields[1:5]
            )
            self.cards.append(Card(len(self.cards) + 1, start, length, int(objects), score, ""))
        elif tag == "img":
            thumbnail = " ".join(
                f'{key}="{escape(given[key])}"' for key in ("width", "height", "src")
            )
            self.cards[-1] = self.cards[-1]._replace(thumbnail=thumbnail)
        elif given.get("class") == "clip":
            self.cards[-1] = self.cards[-1]._replace(clip=self._target(given["href"]))
        elif given.get("class") == "page":
            self.listed.append(self._target(given["href"]))

    def handle_data(self, data: str) -> None:
        if self._is_ours and self._tag == "title" and not self.title:
            self.title = data

    def _target(self, href: str) -> Path:
        return self._path.parent / os.fsdecode(unquote_to_bytes(href))
