"""From the scene to what a file holds: shake, lens, sensor and codec."""

import subprocess
from functools import cache

import cv2
import imageio_ffmpeg
import numpy as np

from scripts.segmenter.scenes.actors import streak
from scripts.segmenter.scenes.dice import Dice
from scripts.segmenter.scenes.fields import Field, Shape, Wave, blurred, grid, region, warped
from scripts.segmenter.scenes.lighting import course

_RGB_TO_YUV = np.array(
    [[0.299, 0.587, 0.114], [-0.169, -0.331, 0.5], [0.5, -0.419, -0.081]], np.float32
)


@cache
def _white_noise() -> np.ndarray:
    return np.random.default_rng(0).standard_normal((1024, 1024), np.float32)


class Misalignment:
    """What registration leaves of a camera's motion: jitter, a rolling shutter and parallax."""

    def __init__(self, dice: Dice, shape: Shape, duration: float) -> None:
        self._dice, (self._x, self._y) = dice, grid(shape)
        self._jitter = dice.log_uniform(0.05, 0.9)
        self._wobble = Field(dice, shape, 150, change=0.3)
        slip = dice.log_uniform(0.3, 4) if dice.chance(0.6) else dice.uniform(4, 14)
        self._nearness = blurred(region(dice, shape, 0), 1 + slip) * slip * dice.chance(0.6)
        self._sidesteps = [Wave(dice, duration * dice.log_uniform(0.3, 4)) for _ in range(2)]
        self._smear = dice.log_uniform(1, 5) * dice.chance(0.35)

    def __call__(self, planes: np.ndarray, time: float) -> np.ndarray:
        dice, wobble = self._dice, 0.5 * self._jitter * self._wobble(time)
        across, down = (self._nearness * sidestep(time) for sidestep in self._sidesteps)
        x = self._x + across + wobble + dice.gauss(0, self._jitter)
        y = self._y + 0.4 * down + wobble[::-1] + dice.gauss(0, self._jitter)
        planes = warped(planes, x, y)
        jolt = dice.uniform(4, 24) * dice.chance(0.05)
        smear = dice.direction() * (abs(dice.gauss(0, self._smear)) + jolt)
        if np.abs(smear).max() > 1:
            planes = np.stack([cv2.filter2D(plane, -1, streak(smear)) for plane in planes])
        return planes


class Sensor:
    """Turns pictures into 8-bit YUV 4:2:0 frames at full range, with the planes in a row."""

    def __init__(
        self, dice: Dice, duration: float, is_grey: bool, is_night: bool, is_clean: bool
    ) -> None:
        self._dice, self._is_grey, self.is_night = dice, is_grey, is_night
        self._blur = dice.log_uniform(0.3, 1.3) if dice.chance(0.75) else 0
        self._defocus = dice.uniform(1, 4) if dice.chance(0.1) else 0
        self._hunting = course(dice, duration)
        self._sharpening = dice.uniform(0.3, 1.3) if dice.chance(0.3) else 0
        self._noise = dice.log_uniform(*(4, 14) if is_night else (0.3, 5)) * dice.chance(0.95)
        self._edge_noise = dice.log_uniform(0.05, 0.5) * dice.chance(0.2)
        self._grain = dice.uniform(0.5, 1.1) if dice.chance(0.4) else 0
        self._chroma_noise, self._bleed = dice.log_uniform(0.2, 1.3), dice.uniform(0.2, 1.3)
        self._blotches = dice.log_uniform(0.3, 3) * dice.chance(0.3)
        self.is_clean = is_clean and not is_night
        """As HD video is once it has been scaled down."""
        if self.is_clean:
            self._noise = dice.uniform(0.1, 1.5) * dice.chance(0.7)
            self._blur = self._blotches = self._edge_noise = 0
        self._gain = dice.log_uniform(0.15, 0.6) if is_night else dice.uniform(0.85, 1.2)
        self._metering = dice.uniform(0.2, 0.9) * dice.chance(0.2)
        self._knee = dice.uniform(120, 220) if dice.chance(0.3) else None

    def __call__(self, picture: np.ndarray, time: float) -> np.ndarray:
        shape = picture.shape[1:]
        # Automatic exposure answers a large object by changing all the rest.
        rgb = picture * (self._gain * (120 / max(float(picture.mean()), 40)) ** self._metering)
        if self._knee:  # highlights are squeezed before they clip
            rgb -= 0.6 * np.maximum(rgb - self._knee, 0)
        yuv = (_RGB_TO_YUV @ rgb.clip(0, 255).reshape(3, -1)).reshape(picture.shape)
        if (blur := self._blur + self._defocus * self._hunting(time) ** 2) > 0.25:
            yuv[0] = blurred(yuv[0], blur)
        luma = yuv[0] + self._noise * self._sensor_noise(shape, self._grain)
        if self._edge_noise:  # as from a video tape, whose lines begin unevenly
            slope = cv2.Sobel(yuv[0], -1, 1, 0, scale=self._edge_noise / 8)
            luma += slope * self._sensor_noise((shape[0], 1), 0)
        if self._sharpening:
            luma += self._sharpening * (luma - blurred(luma, 1.2))
        planes, half = [luma], (shape[0] // 2, shape[1] // 2)
        for plane in yuv[1:]:
            chroma = np.zeros(half, np.float32)
            if not self._is_grey:
                chroma = cv2.resize(plane, half[::-1], interpolation=cv2.INTER_AREA)
                chroma = blurred(chroma, self._bleed + blur / 2)
                chroma += self._blotches * self._sensor_noise(half, 3)
                chroma += self._noise * self._chroma_noise * self._sensor_noise(half, 0.8)
            planes.append(chroma + 128)
        return np.rint(np.concatenate(planes, axis=None)).clip(0, 255).astype(np.uint8)

    def _sensor_noise(self, shape: Shape, grain: float) -> np.ndarray:
        top, left = (self._dice.randrange(1024 - side) for side in shape)
        noise = _white_noise()[top : top + shape[0], left : left + shape[1]]
        return blurred(noise, grain) * (2.5 * grain) if grain else noise


def compressed(dice: Dice, frames: np.ndarray, shape: Shape, is_night: bool) -> np.ndarray:
    """The frames after H.264, MPEG-4 or JPEG, or as they are."""
    codec = dice.pick({None: 20, "h264": 150 if is_night else 38, "mpeg4": 7, "jpeg": 25})
    if codec is None:
        return frames
    if codec == "jpeg":
        quality = [cv2.IMWRITE_JPEG_QUALITY, dice.randint(30, 92)]
        stacked = frames.reshape(len(frames), -1, shape[1])  # chroma rows lie under the luma
        files = (cv2.imencode(".jpg", frame, quality)[1] for frame in stacked)
        return np.stack([cv2.imdecode(file, cv2.IMREAD_GRAYSCALE).ravel() for file in files])
    if codec == "h264":
        preset = dice.pick({"ultrafast": 1, "superfast": 1, "veryfast": 3})
        options = f"-c:v libx264 -preset {preset} -crf {dice.randint(18, 35)} -f h264"
    else:
        options = f"-c:v mpeg4 -q:v {dice.randint(2, 12)} -f m4v"
    ffmpeg = [imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", "-threads", "1"]
    raw = "-f rawvideo -pix_fmt yuv420p"
    encoding = (
        f"{raw} -s {shape[1]}x{shape[0]} -i - -threads 1 -g {dice.randint(2, 60)} {options} -"
    )
    decoding = f"-f {options.split()[-1]} -i - -fps_mode passthrough {raw} -"
    data = frames.tobytes()
    for arguments in (encoding, decoding):
        command = [*ffmpeg, *arguments.split()]
        data = subprocess.run(command, input=data, stdout=subprocess.PIPE, check=True).stdout
    return np.frombuffer(data, np.uint8).reshape(frames.shape)
