"""DATA [tables]: how well `mf` tells when something happens.

labelled   events on DATA/footage against the labels, beside DVR-Scan (set DVR_SCAN to it)
empty      an hour of rendered scenes in which nothing happens
live       the F-measure of `mf watch`'s masks, on the clips with 200 frames or more
"""

import os
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from empty_scenes import SCENES, record
from masks import f_measure, grey_frames, is_held_out, labelled, run_tables
from timing import print_heading, print_row

import mfcli
from mfcli.media.identify import open_clip

BRIDGED = 1  # second; labelled frames with foreground that are nearer are one event


def labels(clip, truth):
    """The times of the scored frames, and whether each has foreground."""
    rate = float(open_clip(clip).rate)
    frames = enumerate(grey_frames(truth))
    scored = [(i / rate, (each == 255).any()) for i, each in frames if (each != 128).any()]
    return tuple(map(np.array, zip(*scored, strict=True)))


def judged(events, times, is_active):
    """The true events, those missed, and the false ones.

    A true event is missed if no event covers any frame of it. An event is false if it covers
    scored frames, and none with foreground. Last come the empty frames covered, of all.
    """
    covers = np.array([(start <= times + 1e-4) & (times + 1e-4 < end) for start, end in events])
    covers = covers.reshape(len(events), len(times)).astype(bool)
    active = np.flatnonzero(is_active)
    is_apart = (np.diff(active) > 1) & (np.diff(times[active]) > BRIDGED)
    runs = np.split(active, np.flatnonzero(is_apart) + 1)
    missed = sum(not covers[:, run].any() for run in runs)
    false = (covers.any(axis=1) & ~covers[:, is_active].any(axis=1)).sum()
    return len(runs), missed, false, covers.any(axis=0)[~is_active].sum(), (~is_active).sum()


def dvr_scan(clip):
    command = [os.environ.get("DVR_SCAN", "dvr-scan"), "-i", clip, "--scan-only", "--quiet"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    times = [
        3600 * int(hours) + 60 * int(minutes) + float(seconds)
        for hours, minutes, seconds in re.findall(r"(\d+):(\d+):([\d.]+)", printed)
    ]
    return list(zip(times[::2], times[1::2], strict=True))


def labelled_events(data):
    print_heading("Clip", "Events", "mf: missed, false", "DVR-Scan: missed, false")
    table = []
    for clip, truth in labelled(data):
        known = labels(clip, truth)
        found = mfcli.separate(clip, outputs="events").events, dvr_scan(clip)
        table.append([judged(events, *known) for events in found])
        print_row(clip.stem, table[-1][0][0], *(f"{each[1]}, {each[2]}" for each in table[-1]))
    totals = np.sum(table, axis=0)
    print_row("**all**", totals[0, 0], *(f"**{each[1]}, {each[2]}**" for each in totals))
    print_row("Empty frames in events", "", *(f"{each[3] / each[4]:.0%}" for each in totals))


def empty(data):
    print_heading(f"{60 // len(SCENES)} minutes of", "separate", "watch", "DVR-Scan")
    photos = sorted(data.glob("photos/kodim*.png"))
    for seed, name in enumerate(SCENES):
        with tempfile.TemporaryDirectory() as folder:
            clip = Path(folder, "empty.mp4")
            record(clip, name, photos[2 * seed % len(photos)], 3600 // len(SCENES), seed)
            stored = mfcli.separate(clip, outputs="events").events
            live = [notice for notice in mfcli.watch(clip) if notice.type == "start"]
            print_row(name, len(stored), len(live), len(dvr_scan(clip)))


def live(data):
    print_heading("Clip", "F")
    found = {}
    for index, (clip, truth) in enumerate(labelled(data)):
        if open_clip(clip).count_frames() >= 200:
            with tempfile.TemporaryDirectory() as folder:
                list(mfcli.watch(clip, folder, outputs="mask"))
                found[index] = f_measure(grey_frames(next(Path(folder).glob("*.mkv"))), truth)
            print_row(clip.stem + " *" * is_held_out(index), f"{found[index]:.3f}")
    held_out = [f for index, f in found.items() if is_held_out(index)]
    print_row("**mean of those held out**", f"**{np.mean(held_out):.3f}**")
    print_row("**mean of all**", f"**{np.mean(list(found.values())):.3f}**")


if __name__ == "__main__":
    tables = {"labelled": labelled_events, "empty": empty, "live": live}
    run_tables(__doc__, tables, list(tables))
