import errno
import os
from contextlib import contextmanager

import pytest

from mfcli.errors import OutputError
from mfcli.media.staging import Series, clear_leftovers, keeping_existing, staging


@contextmanager
def staged(path, **options):
    with staging(**options) as group:
        yield group.add(path)


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_an_output_is_hidden_until_it_is_whole(tmp_path):
    with staged(tmp_path / "new" / "a.txt") as temporary:
        temporary.write_text("whole")
        assert temporary.suffix == ".txt"
        assert all(path.name.startswith(".") for path in (tmp_path / "new").iterdir())
    assert contents(tmp_path / "new") == {"a.txt": "whole"}


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
def test_a_failure_publishes_none_of_a_group_and_keeps_what_was_there(tmp_path, error):
    (tmp_path / "a").write_text("old")
    with pytest.raises(error), staging(overwrite=True) as group:
        group.add(tmp_path / "a").write_text("new")
        group.add(tmp_path / "b").write_text("new")
        raise error
    assert contents(tmp_path) == {"a": "old"}


@pytest.mark.parametrize("hard_links", [True, False])
def test_the_loser_of_a_race_withdraws_its_whole_group(tmp_path, monkeypatch, hard_links):
    def refuse(*_):
        raise OSError(errno.EPERM, "as on FAT")

    if not hard_links:
        monkeypatch.setattr(os, "link", refuse)
    with pytest.raises(OutputError, match="already exists"), staging() as group:
        group.add(tmp_path / "a").write_text("loser")
        group.add(tmp_path / "b").write_text("loser")
        with staged(tmp_path / "a") as temporary:
            temporary.write_text("winner")
    assert contents(tmp_path) == {"a": "winner"}


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_is_never_replaced_under_another_name(tmp_path, link):
    source = tmp_path / "input"
    source.write_text("precious")
    link(source, tmp_path / "alias")
    with (
        pytest.raises(OutputError, match="is an input"),
        staged(tmp_path / "alias", overwrite=True, inputs=[str(source), None]),
    ):
        pytest.fail("the work began")


@pytest.mark.parametrize(
    ("name", "cause"),
    [("file/a", "not a folder"), ("folder", "not a regular file"), ("x" * 300, "too long")],
)
def test_a_bad_destination_is_refused_before_the_work(tmp_path, name, cause):
    (tmp_path / "file").touch()
    (tmp_path / "folder").mkdir()
    with pytest.raises(OutputError, match=cause), staged(tmp_path / name, overwrite=True):
        pytest.fail("the work began")


def test_the_longest_name_can_be_written(tmp_path):
    name = "x" * 251 + ".txt"
    with staged(tmp_path / name) as temporary:
        temporary.write_text("long")
    assert contents(tmp_path) == {name: "long"}


def test_overwriting_a_series_removes_its_stale_members_and_nothing_else(tmp_path):
    for name in ("a[1].e001.mp4", "a[1].e002.mp4", "a[1].e1000.mp4", "a[1].e2.mp4", "b.e002.mp4"):
        (tmp_path / name).write_text("old")
    series = Series(tmp_path / "a[1].e", ".mp4")
    with pytest.raises(OutputError, match="already exists"), staging() as group:
        group.expect(series)
    with staging(overwrite=True) as group:
        group.expect(series)
        group.add(series.member(1)).write_text("new")
    assert contents(tmp_path) == {"a[1].e001.mp4": "new", "a[1].e2.mp4": "old", "b.e002.mp4": "old"}


def test_resuming_adds_only_what_is_missing(tmp_path):
    (tmp_path / "a").write_text("old")
    with keeping_existing(), staging(overwrite=True) as group:
        group.add(tmp_path / "a").write_text("new")
        group.add(tmp_path / "b").write_text("new")
    assert contents(tmp_path) == {"a": "old", "b": "new"}


def test_clearing_leftovers_spares_a_live_run_and_other_hidden_files(tmp_path):
    for name in (".mf-0123456789abcdef.lock", ".mf-0123456789abcdef.0.png", ".mf-notes.txt"):
        (tmp_path / name).touch()
    with staged(tmp_path / "a") as temporary:
        temporary.write_text("live")
        clear_leftovers(tmp_path)
    assert contents(tmp_path) == {"a": "live", ".mf-notes.txt": ""}
