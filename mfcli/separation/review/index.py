"""One page for the events of many clips, made from their own pages."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from html import escape
from pathlib import Path

from mfcli.media.folders import natural_key
from mfcli.separation.choices import ENDINGS
from mfcli.separation.review.page import Page, link, write_page
from mfcli.wording import counted


def write_index(file: Path, index: Path, pages: Iterable[Path], failures: Sequence[str]) -> None:
    """`file` is to become `index`. It also takes in the pages beside those, or listed before.

    It names the `failures`, so that nobody takes a clip that was not read for an uneventful one.
    """
    found = set(pages)
    for folder in {index.parent, *(page.parent for page in found)}:
        found.update(folder.glob(f"*{ENDINGS['review']}"))
    if index.is_file():
        found.update(Page(index).listed)
    clips = []
    for way in sorted({os.path.relpath(path, index.parent) for path in found}, key=natural_key):
        # It may have gone, or no longer be as we wrote it.
        with suppress(OSError, ValueError, LookupError):
            if (page := Page(path := index.parent / way)).title:
                clips.append((str(Path(way).parent / page.title), path, page.cards))
    cards = [card._replace(source=(name, path)) for name, path, each in clips for card in each]
    items = "".join(
        f'<li><a class="page" href="{link(path, index)}">{escape(name)}</a>: '
        f"{counted(len(each), 'event')}\n"
        for name, path, each in clips
    )
    summary = f"{counted(len(cards), 'event')} in {counted(len(clips), 'clip')}"
    header = f"<details><summary>{summary}</summary><ul>\n{items}</ul></details>"
    if failures:
        items = "".join(f"<li>{escape(each)}\n" for each in failures)
        summary = f"{counted(len(failures), 'input')} failed in the latest run"
        header += f"<details><summary>{summary}</summary><ul>\n{items}</ul></details>"
    write_page(file, index, "Events", header, cards)
