"""`mf watch` as a process, on pipes, files and servers."""

import os
import resource
import signal
import threading
import time
from base64 import b64encode
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import psutil
import pytest
from PIL import Image

from tests.media.making import ffmpeg, first_planes, read
from tests.separation.scenes import f_measure
from tests.watching.rtsp import MEDIAMTX, PASSWORD, Server

needs_server = pytest.mark.skipif(not MEDIAMTX, reason="needs MediaMTX")


def shows_the_walker(clip, frames):
    """Whether a clip begins with the empty scene, and then has something in it."""
    lumas = first_planes(read(clip)[1]).astype(int)
    changed = (np.abs(lumas - lumas[0]) > 40).mean(axis=(1, 2))
    return changed[:frames].max() < 0.002 and changed.max() > 0.01


@pytest.mark.parametrize(
    "format",
    [
        "-c copy -f mpegts",
        "-f lavfi -i sine=d=6 -c:v copy -c:a pcm_alaw -f matroska",
        "-f yuv4mpegpipe",
        "-c copy -f h264",
    ],
)
def test_a_pipe_gives_notices_a_clip_and_a_thumbnail(watching, tmp_path, visit, format):
    process = watching("-", "--before", 1, "--after", 1, *["--fps", 10] * ("h264" in format))
    process.stdin.write(ffmpeg("-i", visit[0], format, "-"))
    process.stdin.close()
    start, end = process.until("start"), process.until("end")
    assert (process.wait(), process.stdout.read(), process.stderr.read()) == (0, b"", b"")
    assert [start["source"], start["time"], end["time"]] == ["-", 2, 4]
    assert abs(datetime.fromisoformat(start["clock"]).timestamp() - time.time()) < 100
    assert sorted(os.listdir(tmp_path)) == [end["thumbnail"], end["clip"]]
    assert len(read(tmp_path / end["clip"])[1]) == pytest.approx(40, abs=1)
    assert shows_the_walker(tmp_path / end["clip"], 9)
    assert bool(read(tmp_path / end["clip"])[0].probe.sounds) == ("sine" in format)
    assert Image.open(tmp_path / end["thumbnail"]).size == (192, 144)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, None])
def test_the_open_event_is_finished(watching, tmp_path, visit, ending):
    def catchable():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    process = watching("-", "--outputs", "clips,mask", preexec_fn=catchable, process_group=0)
    process.stdin.write(ffmpeg("-i", visit[0], "-t 3.7 -c copy -f mpegts -"))
    process.stdin.flush()
    process.until("start")
    os.killpg(process.pid, ending) if ending else process.stdin.close()
    assert shows_the_walker(tmp_path / process.until("end")["clip"], 19)
    assert process.wait() == 0
    assert len(read(tmp_path / "stdin.mask.mkv")[1]) > 20
    assert len(os.listdir(tmp_path)) == 3


def test_a_bad_source_does_not_stop_the_others_and_nothing_is_replaced(mf, tmp_path, visit):
    (tmp_path / "text.mp4").write_text("not a video")
    (tmp_path / "gate.event001.mp4").write_text("earlier")
    run = mf(
        "watch",
        "text.mp4",
        "none.mp4",
        visit[0],
        "--outputs",
        "clips,events,mask",
        "--json",
        status=1,
    )
    assert [(each["type"], each["time"]) for each in run.reports] == [("start", 2), ("end", 4)]
    assert sorted(line.split(":")[1] for line in run.stderr.splitlines()) == [
        " none.mp4",
        " text.mp4",
    ]
    assert (tmp_path / "gate.event001.mp4").read_text() == "earlier"
    assert run.reports[1]["clip"] == "gate.event002.mp4"
    assert f_measure(first_planes(read(tmp_path / "gate.mask.mkv")[1]) > 0, visit[1]) > 0.9

    assert "already exists" in mf("watch", visit[0], "--outputs", "mask", status=1).stderr
    mf("watch", visit[0], "--outputs", "events")
    rows = (tmp_path / "gate.events.csv").read_text().splitlines()
    assert [row.split(",")[:2] for row in rows] == [
        ["start", "end"],
        ["2.0", "4.0"],
        ["2.0", "4.0"],
    ]
    mf("watch", "typo/gate.mp4", "--outputs", "events", "--overwrite", status=1)
    assert (tmp_path / "gate.events.csv").read_text().splitlines() == rows


def test_an_address_that_may_name_either_of_two_hosts_is_refused(mf):
    assert "%40" in mf("watch", "http://127.0.0.1:1/video?user=me@127.0.0.1:2", status=2).stderr


def test_watching_goes_on_when_nothing_can_be_written(watching, tmp_path, visit):
    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))

    process = watching("-", "--outputs", "clips,mask", "--min-gap", 0.5, preexec_fn=no_room)
    process.stdin.write(ffmpeg("-stream_loop 1 -i", visit[0], "-c copy -f mpegts -"))
    process.stdin.close()
    ends = process.until("end"), process.until("end")
    assert [(each["time"], each["clip"]) for each in ends] == [(4, None), (10, None)]
    assert process.wait() == 0
    complaints = process.stderr.read().decode()
    assert all(name in complaints for name in ("stdin.event002.mp4", "too large", "mask.mkv"))
    assert os.listdir(tmp_path) == []


@pytest.fixture
def web(visit):
    """A file behind a password, Motion JPEG in real time, and a redirection."""
    asked, jpegs = [], ffmpeg("-i", visit[0], "-q:v 3 -f mpjpeg -").split(b"--ffmpeg")[1:-1]

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            if self.path == "/moved":
                self.answer(302, {"Location": "/elsewhere"})
            elif self.headers["Authorization"] != f"Basic {b64encode(b'me:p@ss/1').decode()}":
                self.answer(401, {"WWW-Authenticate": 'Basic realm="camera"'})
            elif self.path == "/file":
                self.answer(200, {"Content-Length": visit[0].stat().st_size})
                self.wfile.write(visit[0].read_bytes())
            else:
                self.answer(200, {"Content-Type": "multipart/x-mixed-replace;boundary=ffmpeg"})
                for jpeg in jpegs:
                    self.wfile.write(b"--ffmpeg" + jpeg)
                    time.sleep(0.1)

        def answer(self, status, headers):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, str(value))
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield f"127.0.0.1:{server.server_port}", asked
        server.shutdown()


def test_http(mf, watching, tmp_path, web):
    host, asked = web
    process = watching(f"http://me:p@ss/1@{host}/live?token=abc")
    assert [
        each["time"] for each in mf("watch", f"http://me:p@ss/1@{host}/file", "--json").reports
    ] == [2, 4]
    assert "302" in mf("watch", f"http://{host}/moved", status=1).stderr
    assert "/elsewhere" not in asked
    end = process.until("end")
    assert end["source"] == f"http://me:***@{host}/live?token=***"
    assert end["clip"] == f"{host.replace(':', '-')}-live.event001.mp4"
    assert len(read(tmp_path / end["clip"])[1]) > 20
    process.until("back")


@needs_server
def test_rtsp_comes_back_and_shows_no_password(mf, watching, tmp_path, visit):
    with Server(tmp_path, [visit[0]]) as server:
        process = watching(server.address(), "-o", "out", "--before", 0.5)
        end = process.until("end")
        assert len(read(tmp_path / end["clip"])[1]) > 10
        family = psutil.Process(process.pid)
        shown = [each.cmdline() for each in (family, *family.children(recursive=True))]
        assert len(shown) > 1
        refused = mf("watch", server.address(password="wr0ng"), status=1).stderr
        assert "Unauthorized" in refused
        assert "wr0ng" not in refused

        server.kill()
        lost = process.until("lost")
        server.start()
        assert end["time"] < lost["time"] < process.until("back")["time"]
        process.until("start")
        process.terminate()
        assert (tmp_path / process.until("end")["clip"]).is_file()
        assert process.wait() == 0
    everything = str([shown, process.seen, process.stderr.read(), os.listdir(tmp_path / "out")])
    assert PASSWORD[:4] not in everything


@needs_server
def test_a_stalled_stream_is_lost_and_comes_back(watching, tmp_path, visit):
    with Server(tmp_path, [visit[0]]) as server:
        process = watching(server.address(), "--outputs", "events")
        process.until("start")
        server.processes[0].send_signal(signal.SIGSTOP)
        process.until("lost")
        server.kill()
        server.start()
        process.until("back")


@pytest.mark.parametrize(("form", "sound"), [("mpegts", "aac"), ("matroska", "pcm_mulaw")])
def test_a_piped_stream_keeps_its_sound(mf, visit, tmp_path, form, sound):
    tone = f"-f lavfi -i sine=r=8000:d=6 -c:v copy -c:a {sound} -f {form}"
    ffmpeg("-i", visit[0], tone, stream := tmp_path / "stream")
    with stream.open("rb") as file:
        end = mf("watch", "-", "--before", 1, "--after", 1, "--json", stdin=file).reports[-1]
    samples = ffmpeg("-i", tmp_path / end["clip"], "-f u8 -")
    assert len(samples) == pytest.approx(4 * 8000, rel=0.15)
