"""A real RTSP server on 127.0.0.1, and cameras that publish to it."""

import json
import shutil
import socket
import subprocess
import time

from imageio_ffmpeg import get_ffmpeg_exe

MEDIAMTX = shutil.which("mediamtx")
USER, PASSWORD = "viewer", "s3cr@t!x"


class Server:
    """Each of `clips` is played in a loop, in real time, at the path with its number."""

    def __init__(self, folder, clips):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        settings = dict.fromkeys(("rtmp", "hls", "webrtc", "srt", "api", "metrics"), False) | {
            "logLevel": "error",
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}]},
                {"user": USER, "pass": PASSWORD, "permissions": [{"action": "read"}]},
            ],
            "paths": {"all_others": {}},
        }
        self._settings, self._clips, self.processes = folder / "mediamtx.yml", clips, []
        self._settings.write_text(json.dumps(settings))

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *details):
        self.kill()

    def address(self, number=0, password=PASSWORD):
        return f"rtsp://{USER}:{password}@127.0.0.1:{self.port}/{number}"

    def start(self):
        self.processes = [subprocess.Popen([MEDIAMTX, self._settings], cwd=self._settings.parent)]
        while self.processes[0].poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    break
            time.sleep(0.02)
        for number, clip in enumerate(self._clips):
            play = [
                "-nostdin",
                "-v",
                "fatal",
                "-re",
                "-stream_loop",
                "-1",
                "-i",
                clip,
                "-c",
                "copy",
            ]
            publish = [
                "-f",
                "rtsp",
                "-rtsp_transport",
                "tcp",
                f"rtsp://127.0.0.1:{self.port}/{number}",
            ]
            self.processes.append(subprocess.Popen([get_ffmpeg_exe(), *play, *publish]))

    def kill(self):
        for process in self.processes:
            process.kill()
            process.wait()
