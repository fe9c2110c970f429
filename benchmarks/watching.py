"""DATA [tables]: `mf watch` in real time, and for long.

latency    from an object's first frame on a pipe to the `start` line
streams    twelve RTSP streams of 720p at 15 frames a second, beside `motion` if it is installed
weeks      memory over 200,000 frames
restarts   an RTSP server that is killed and started again ten times

`streams` and `restarts` need MediaMTX on the PATH.
"""

import json
import math
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import psutil
from imageio_ffmpeg import get_ffmpeg_exe
from masks import run_tables
from timing import MF, print_heading, print_row

sys.path.append(str(Path(__file__).parent.parent))
from tests.watching.rtsp import Server

FFMPEG = [get_ffmpeg_exe(), "-v", "error"]
RATE, STREAMS = 15, 12


@contextmanager
def running(*command, **options):
    """A process in a folder of its own. Its lines gather in `lines`, each with its time."""
    with (
        tempfile.TemporaryDirectory() as folder,
        psutil.Popen(
            list(map(str, command)),
            cwd=folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            **options,
        ) as process,
    ):
        lines = []
        read = ((time.monotonic(), line.decode()) for line in process.stdout)
        (reader := threading.Thread(target=lambda: [lines.append(each) for each in read])).start()
        try:
            yield process, lines
        finally:
            if process.poll() is None:
                process.terminate()
            reader.join()


def times_of(kind, lines):
    return [at for at, line in lines if line[0] == "{" and json.loads(line)["type"] == kind]


def latency(data):
    print_heading("A figure walks in at", "Seconds to `start`")
    scene = cv2.resize(cv2.imread(str(min(data.glob("photos/kodim*.png")))), (640, 480))
    rng = np.random.default_rng(0)
    for speed in (30, 90, 300):
        with running(MF, "watch", "-", "--json", stdin=subprocess.PIPE) as (watch, lines):
            raw = f"-f rawvideo -pix_fmt bgr24 -s 640x480 -r {RATE} -probesize 32 -i -"
            coded = "-c:v libx264 -preset ultrafast -tune zerolatency -pix_fmt yuv420p -f mpegts -"
            camera = subprocess.Popen(
                [*FFMPEG, *raw.split(), *coded.split()], stdin=subprocess.PIPE, stdout=watch.stdin
            )
            began, first = time.monotonic(), 4 * RATE
            for number in range(7 * RATE):
                frame, front = scene.copy(), round((number - first + 1) * speed / RATE)
                cv2.ellipse(frame, (front - 21, 300), (20, 55), 0, 0, 360, (150, 60, 30), -1)
                frame = cv2.add(frame, rng.integers(0, 6, frame.shape, np.uint8))
                time.sleep(max(0, began + number / RATE - time.monotonic()))
                camera.stdin.write(frame)
            camera.communicate()
        delays = [f"{at - began - first / RATE:.2f}" for at in times_of("start", lines)]
        print_row(f"{speed} pixels a second", ", ".join(delays) or "never")


def camera_clip(data, folder, size, is_busy):
    """20 s as a camera would send them: the reference clip, or its first frame with noise."""
    path = Path(folder, f"{size}-{is_busy}.mp4")
    still = "trim=end_frame=1,loop=-1:1," * (not is_busy)
    filters = f"{still}scale={size},setsar=1,setpts=N/{RATE}/TB,noise=alls=3:allf=t"
    bits = 2 * math.prod(map(int, size.split("x")))  # 1.8 Mbit/s at 720p
    coded = f"-r {RATE} -t 20 -c:v libx264 -preset veryfast -bf 0 -g 30 -b:v {bits}"
    source = ["-i", data / "plaza.avi", "-vf", filters]
    subprocess.run([*FFMPEG, *source, *coded.split(), path], check=True)
    return path


def cpu_share(process, seconds=20):
    """Of one core, for it and its children, once it has settled."""

    def used():
        return sum(sum(each.cpu_times()[:4]) for each in (process, *process.children(True)))

    time.sleep(15)
    before = used()
    time.sleep(seconds)
    return (used() - before) / seconds


def motion_settings(folder, server):
    """Its defaults, at the streams' size and rate, and with movies copied as ours are."""
    cameras = [Path(folder, f"{number}.conf") for number in range(STREAMS)]
    for number, camera in enumerate(cameras):
        camera.write_text(f"netcam_url {server.address(number).replace('@t', '%40t')}\n")
    settings = f"width 1280,height 720,framerate {RATE},movie_passthrough on,target_dir {folder}"
    lines = [*settings.split(","), *(f"camera {camera}" for camera in cameras)]
    (path := Path(folder, "motion.conf")).write_text("\n".join(lines) + "\n")
    return path


def streams(data):
    print_heading(
        "Busy streams of 12", "mf: CPU for each", "Frames skipped", "motion: CPU for each"
    )
    with tempfile.TemporaryDirectory() as folder:
        quiet, busy = (camera_clip(data, folder, "1280x720", each) for each in (False, True))
        for count in (0, 3, STREAMS):
            with Server(Path(folder), [busy] * count + [quiet] * (STREAMS - count)) as server:
                with running(MF, "watch", *map(server.address, range(STREAMS))) as (watch, lines):
                    ours = f"{cpu_share(watch) / STREAMS:.1%}"
                behind = [line for _, line in lines if "fell behind" in line]
                skipped, theirs = sum(int(each.split()[-2].replace(",", "")) for each in behind), ""
                if shutil.which("motion"):
                    with running("motion", "-n", "-c", motion_settings(folder, server)) as (
                        peer,
                        _,
                    ):
                        theirs = f"{cpu_share(peer) / STREAMS:.1%}"
            print_row(count, ours, skipped, theirs)


def weeks(data):
    """The reference clip takes turns with its empty scene, so that events begin and end."""
    print_heading("Frames", "Peak memory", "Clips")
    with tempfile.TemporaryDirectory() as folder:
        quiet, busy = (camera_clip(data, folder, "160x120", each) for each in (False, True))
        (parts := Path(folder, "parts")).write_text(
            f"file {busy.name}\n" + f"file {quiet.name}\n" * 3
        )
        for frames in (10_000, 200_000):
            play = ["-stream_loop", "-1", "-f", "concat", "-i", parts, "-frames:v", str(frames)]
            feed = subprocess.Popen(
                [*FFMPEG, *play, "-c", "copy", "-f", "mpegts", "-"], stdout=subprocess.PIPE
            )
            with feed, running(MF, "watch", "-", "--json", stdin=feed.stdout) as (watch, lines):
                peak = 0
                while watch.poll() is None:
                    peak = max(peak, watch.memory_info().rss)
                    time.sleep(0.05)
            print_row(f"{frames:,}", f"{peak / 1e6:.0f} MB", len(times_of("end", lines)))


def restarts(data):
    print_heading("Restart", "Seconds until it is back", "Memory", "Open files")
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(Path(folder), [camera_clip(data, folder, "320x240", True)]) as server,
        running(MF, "watch", server.address(), "--json") as (watch, lines),
    ):
        time.sleep(5)
        for number in range(1, 11):
            count = len(times_of("back", lines))
            server.kill()
            server.start()
            began = time.monotonic()
            while len(times_of("back", lines)) == count and time.monotonic() < began + 30:
                time.sleep(0.1)
            back = [f"{at - began:.1f}" for at in times_of("back", lines)[count:]]
            time.sleep(3)
            memory = f"{watch.memory_info().rss / 1e6:.0f} MB"
            print_row(number, ", ".join(back) or "never", memory, watch.num_fds())


if __name__ == "__main__":
    tables = {each.__name__: each for each in (latency, streams, weeks, restarts)}
    run_tables(__doc__, tables, list(tables))
