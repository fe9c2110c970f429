"""Long recordings of a photograph in which nothing happens, for counting false events.

They share no code with the scenes that the segmenter was trained on.
"""

import math
import subprocess

import cv2
import numpy as np
from imageio_ffmpeg import get_ffmpeg_exe

WIDTH, HEIGHT, RATE = 320, 240, 15


def smooth(rng, shape, grain):
    field = cv2.GaussianBlur(rng.standard_normal(shape, np.float32), (0, 0), grain)
    return field / field.std()


def keyframes(rng, photo):
    return lambda time: photo


def night(rng, photo):
    return lambda time: 0.25 * photo + 10 * rng.standard_normal(photo.shape, np.float32)


def rain(rng, photo):
    """Showers of streaks that each last one frame, a few of them bright and near the lens."""

    def frame(time):
        streaks = np.zeros((HEIGHT, WIDTH), np.uint8)
        faint, bright = rng.poisson([40 * max(0, math.sin(time / 25)), 1.5 / RATE])
        for is_bright in [False] * faint + [True] * bright:
            start, length = rng.integers((WIDTH, HEIGHT)), rng.uniform(8, 20) * (1 + 3 * is_bright)
            end = (start + length * np.array([0.2, 1])).astype(int)
            opacity = 220 if is_bright else int(rng.uniform(30, 110))
            cv2.line(streaks, start.tolist(), end.tolist(), opacity, 1 + is_bright, cv2.LINE_AA)
        return photo + (250 - photo) * (streaks[..., None] / np.float32(255))

    return frame


def clouds(rng, photo):
    """Soft shadows that drift over the scene, and take up to half of its light."""
    cover = cv2.resize(smooth(rng, (40, 1500), 7), None, fx=6, fy=6, interpolation=cv2.INTER_CUBIC)
    light = 0.75 + 0.25 * np.tanh(2 * cover)

    def frame(time):
        middle = WIDTH / 2 + 12 * time % (light.shape[1] - WIDTH), HEIGHT / 2
        return photo * cv2.getRectSubPix(light, (WIDTH, HEIGHT), middle)[..., None]

    return frame


def leaves(rng, photo):
    """A bush in front, whose leaves flutter and sway by up to 8 pixels in gusts."""
    bush = np.zeros((HEIGHT, WIDTH, 4), np.uint8)
    for x, y in rng.normal((250, 60), 35, (260, 2)).astype(int).tolist():
        colour = *(rng.uniform(0.4, 1.5) * np.array([50, 120, 70])).tolist(), 255
        cv2.ellipse(bush, (x, y), (6, 3), rng.uniform(0, 180), 0, 360, colour, -1, cv2.LINE_AA)
    phase = 1.5 * smooth(rng, (HEIGHT, WIDTH), 14)
    y, x = np.indices(phase.shape, np.float32)

    def frame(time):
        gust = 1 + 7 * max(0, math.sin(time / 7) * math.sin(time / 2.3)) ** 2
        sway = gust * np.sin(4 * time % math.tau + phase)
        layer = cv2.remap(bush, x + sway, y + 0.4 * sway[::-1], cv2.INTER_LINEAR)
        return photo * (1 - layer[..., 3:] / np.float32(255)) + layer[..., :3]

    return frame


def clock(rng, photo):
    """A caption with the time, and a lamp that blinks."""

    def frame(time):
        picture = photo.astype(np.uint8)
        text = f"21:{int(time // 60):02d}:{int(time % 60):02d}"
        cv2.putText(picture, text, (8, 22), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255, 255, 255), 2)
        if time % 7 < 0.5:
            cv2.circle(picture, (280, 200), 4, (40, 40, 255), -1)
        return picture

    return frame


SCENES = {each.__name__: each for each in (keyframes, night, rain, clouds, leaves, clock)}


def record(path, name, photo, seconds, seed):
    """With noise of 3 levels, through x264 at crf 28 with a keyframe every 50 frames."""
    rng = np.random.default_rng(seed)
    still = cv2.resize(cv2.imread(str(photo)), (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
    frame = SCENES[name](rng, still.astype(np.float32))
    raw = f"-v error -y -f rawvideo -pix_fmt bgr24 -s {WIDTH}x{HEIGHT} -r {RATE} -i -"
    coded = "-c:v libx264 -preset veryfast -crf 28 -g 50 -pix_fmt yuv420p"
    command = [get_ffmpeg_exe(), *raw.split(), *coded.split(), path]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as ffmpeg:
        for number in range(seconds * RATE):
            noise = 3 * rng.standard_normal((HEIGHT, WIDTH, 1), np.float32)
            ffmpeg.stdin.write((frame(number / RATE) + noise).clip(0, 255).astype(np.uint8))
