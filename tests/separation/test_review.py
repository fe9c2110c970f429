"""Event clips, the digest and the review pages, the last in a real browser."""

import json
import os
import re
import shutil
import subprocess
from html import unescape

import numpy as np
import pytest

from mfcli import separate
from mfcli.separation.review.page import Card, Page, write_page
from tests.media.making import encode, first_planes, read, times, yuv
from tests.separation.scenes import crossing, filmed, in_colour, place, still

BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
AWKWARD = '<img src=x onerror=document.title=1> & "#1" 50%.mp4'


@pytest.fixture(scope="module")
def visits():
    """At 10 frames a second: from 3 to 4 s, and from 11 to 14 s."""
    frames = still(170)
    place(frames, crossing(80, 30, 40) + crossing(90, 30, 60))
    return in_colour(filmed(frames))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_clips_are_copies_with_their_margins(tmp_path, visits, name):
    source = encode(tmp_path / name, f"-c:v libx264 -preset veryfast -g 25 {yuv()}", visits)
    clips = separate(source, tmp_path, outputs="clips", after=1).outputs["clips"]
    original = first_planes(read(source)[1])
    for clip, (first, last) in zip(clips, [(10, 50), (90, 150)], strict=True):
        frames = read(clip)[1][: last - first + 3]
        assert last - first <= len(frames) < last - first + 3
        assert np.array_equal(first_planes(frames[: last - first]), original[first:last])
        assert times(frames[: last - first]) == pytest.approx(np.arange(last - first) / 10)


def test_a_clip_that_has_to_be_encoded_stays_small(tmp_path, visits):
    source = encode(tmp_path / "a.avi", f"-c:v libx264 -bf 0 -crf 28 {yuv()}", visits)
    clip = separate(source, tmp_path, outputs="clips").outputs["clips"][1]
    assert len(read(clip)[1]) == 70
    assert clip.stat().st_size < source.stat().st_size


def test_the_digest_shows_each_event_with_its_box(tmp_path, visits):
    result = separate(visits, tmp_path, outputs="digest", fps=10, before=1, after=0.5)
    clip, frames = read(result.outputs["digest"])
    assert times(frames) == pytest.approx(np.arange(25 + 45) / 10)
    pixels = np.array([clip.format.to_pixels(frame.planes) for frame in frames], int)
    has_box = (pixels[..., 0] - pixels[..., 2] > 90).sum(axis=(1, 2)) > 50
    assert np.flatnonzero(has_box).tolist() == [*range(10, 20), *range(35, 65)]
    empty = separate(visits[:20], tmp_path / "empty", outputs="digest").outputs["digest"]
    assert len(read(empty)[1]) == 1


@pytest.fixture
def batch(mf, tmp_path, visits):
    (tmp_path / "in/gate").mkdir(parents=True)
    encode(tmp_path / "in/gate" / AWKWARD, frames=visits)
    encode(tmp_path / "in/quiet.mp4", frames=visits[:20])
    command = "separate", "in", "-r", "-o", "out", "--outputs", "review,events,clips", "-j", 1
    mf(*command)
    return command


def test_a_resumed_run_keeps_the_earlier_events_in_the_index(mf, tmp_path, visits, batch):
    shutil.rmtree(tmp_path / "in/gate")
    encode(tmp_path / "in/late.mp4", frames=visits[:80])
    mf(*batch, "--skip-existing")
    index = Page(tmp_path / "out/index.html")
    assert [(card.start, card.length) for card in index.cards] == [(3, 1), (11, 3), (3, 1)]
    assert all(card.clip.is_file() for card in index.cards)
    assert len(index.listed) == 3

    (tmp_path / "out/index.html").write_text("my own")
    assert "has been edited" in mf(*batch, "--skip-existing").stderr
    assert "index.html already exists" in mf(*batch, status=1).stderr
    assert (tmp_path / "out/index.html").read_text() == "my own"


def test_the_index_names_an_input_that_failed(mf, tmp_path, batch):
    (tmp_path / "in/<b>.mp4").write_text("no video")
    mf(*batch, "--skip-existing", status=1)
    text = (tmp_path / "out/index.html").read_text()
    assert "1 input failed" in text
    assert "<li>&lt;b&gt;.mp4: " in text


def in_browser(page, script, width=500):
    """What the body of an async function returns, once the page has loaded."""
    probe = page.with_name("probe.html")
    run = f"document.body.dataset.result = JSON.stringify(await (async () => {{{script}}})())"
    probe.write_text(f"{page.read_text()}<script>onload = async () => {{{run}}}</script>")
    options = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update"),
        *["--no-sandbox"] * (os.geteuid() == 0),
        *(f"--user-data-dir={page.parent / 'profile'}", f"--window-size={width},900"),
    ]
    command = [BROWSER, *options, "--dump-dom", probe.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=100).stdout
    return json.loads(unescape(re.search(r'data-result="([^"]*)"', dom)[1]))


@pytest.mark.skipif(not BROWSER, reason="needs Chromium")
def test_the_pages_work_in_a_browser(tmp_path, batch):
    shared = """
        document.documentElement.style.width = "320px";
        const all = (selector) => [...document.querySelectorAll(selector)];
        const seen = {title: document.title, images: all("img").map((each) => each.naturalWidth)};
        seen.fits = document.body.scrollWidth <= 320;
    """
    sorting = """
        all("button")[1].click();
        seen.longest = all("ol li").map((each) => each.dataset.start);
        seen.name = all("ol a")[0].textContent;
        all("img")[0].click();
        seen.playing = decodeURIComponent(all("video")[0].src);
        return seen;
    """
    seen = in_browser(tmp_path / "out/index.html", shared + sorting)
    clip = tmp_path / "out/gate" / AWKWARD.replace(".mp4", ".event002.mp4")
    assert seen == {
        "title": "Events",
        "images": [96, 96],
        "fits": True,
        "longest": ["11.0", "3.0"],
        "name": f"gate/{AWKWARD}",
        "playing": f"file://{clip}",
    }
    pointing = """
        const line = all("svg")[0], {right} = line.getBoundingClientRect();
        line.dispatchEvent(new MouseEvent("click", {clientX: right - 5}));
        return {...seen, chosen: all(".chosen")[0].id};
    """
    seen = in_browser(clip.with_name(AWKWARD.replace(".mp4", ".review.html")), shared + pointing)
    assert seen == {"title": AWKWARD, "images": [96, 96], "fits": True, "chosen": "event2"}


def test_a_name_that_is_no_unicode_is_linked_by_its_bytes(tmp_path):
    clip, page = tmp_path / os.fsdecode(b"\xe9.mp4"), tmp_path / "a.html"
    write_page(
        page, page, clip.name, "", [Card(1, 0, 1, 1, 1, 'width="1" height="1" src=""', clip)]
    )
    assert Page(page).cards[0].clip == clip
