"""Keeping the index of a folder's review pages."""

import os
from collections.abc import Mapping
from pathlib import Path

from mfcli.staging.destinations import check_destination
from mfcli.staging.group import Existing, Policy, edited_warning, staging
from mfcli.staging.records import read_record


class ReviewIndex:
    """An index that we wrote is brought up to date by every run, with no --overwrite."""

    def __init__(self, folder: Path, is_batch: bool, existing: Existing) -> None:
        self.path, self._existing = folder / "index.html", existing
        self._pages: list[Path] = []
        self._failures: list[str] = []
        self._is_wanted = is_batch or self._is_ours()
        if self._is_wanted:
            check_destination(self.path, overwrite=existing != "refuse" or self._is_ours())

    def add(self, outputs: Mapping[str, str]) -> None:
        self._pages.append(Path(outputs["review"]))

    def add_failure(self, name: str, cause: str) -> None:
        self._failures.append(f"{name}: {cause}")

    def warning(self) -> str | None:
        """Why it is not to be written, if someone else's file has its name."""
        is_taken = (
            self._existing != "replace" and os.path.lexists(self.path) and not self._is_ours()
        )
        return edited_warning(self.path) if self._is_wanted and is_taken else None

    def write(self) -> bool:
        has_news = self._pages or (self._failures and self._is_ours())
        if not (self._is_wanted and has_news):
            return False
        from mfcli.separation.review.index import write_index

        with staging(Policy("replace")) as group:
            write_index(group.add(self.path), self.path, self._pages, self._failures)
        return True

    def _is_ours(self) -> bool:
        record = read_record(self.path)
        return record is not None and record.describes(self.path)
