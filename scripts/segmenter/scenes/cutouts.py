"""Photographs of animals, vehicles and things, cut out along their outlines."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from scripts.segmenter.scenes.dice import Dice
from scripts.segmenter.scenes.figures import TEXTURE_CORNER, TEXTURE_SPAN, Figure, silhouette

_DEBIAN_FOLDER = "usr/share/tuxpaint/stamps"
KINDS = {
    "beast": ("animals",),
    "vehicle": ("vehicles", "military"),
    "thing": ("household", "sports", "food", "hobbies", "town", "people"),
}
_SIDE = 160


def collect(debian_root: Path, folder: Path) -> None:
    """Write those that are solid to `folder`, each standing at the foot of a square."""
    for kind, names in KINDS.items():
        (folder / kind).mkdir(parents=True, exist_ok=True)
        paths = [p for name in names for p in (debian_root / _DEBIAN_FOLDER / name).rglob("*.png")]
        for number, path in enumerate(sorted(paths)):
            image = Image.open(path).convert("RGBA")
            image = image.crop(image.getbbox())
            scale = _SIDE / max(image.size)
            image = image.resize([max(1, round(side * scale)) for side in image.size])
            square = Image.new("RGBA", (_SIDE, _SIDE))
            square.paste(image, ((_SIDE - image.width) // 2, _SIDE - image.height))
            is_solid = np.asarray(square)[..., 3] > 127
            if is_solid.sum() > max(0.1 * _SIDE**2, 0.93 * cv2.contourArea(_outline(is_solid))):
                square.save(folder / kind / f"{number:03}.png")


@cache
def load(folder: Path) -> dict[str, list[np.ndarray]]:
    paths = {kind: sorted((folder / kind).glob("*.png")) for kind in KINDS}
    return {kind: [np.asarray(Image.open(path)) for path in each] for kind, each in paths.items()}


def dressed(
    dice: Dice, cutout: np.ndarray, size: float, colour: np.ndarray
) -> tuple[Figure, np.ndarray]:
    """Its figure, and the texture that lies on that. Most are dyed towards `colour`."""
    cutout = cutout[:, :: dice.sign()]
    is_solid = cutout[..., 3] > 127
    pixels = cutout[..., :3] + np.float32(8)
    mean = pixels[is_solid].mean(axis=0)
    tones = np.where(is_solid[..., None], pixels / mean, 1)
    grey = tones.mean(axis=2, keepdims=True)
    tones = (grey + (tones - grey) * dice.uniform(0.2, 1)) ** dice.uniform(0.5, 1.1)
    texture = np.full((round(_SIDE * TEXTURE_SPAN),) * 2 + (4,), 128, np.uint8)
    left, top = (round(_SIDE * each) for each in (-0.5, -1) - TEXTURE_CORNER)
    texture[top : top + _SIDE, left : left + _SIDE, :3] = (128 * tones).clip(0, 255)
    side = max(4, min(len(texture), round(size * TEXTURE_SPAN)))
    outline = (_outline(is_solid) + 0.5) / _SIDE - (0.5, 1)
    figure = silhouette(outline, (mean * dice.uniform(0.5, 1)) if dice.chance(0.3) else colour)
    return figure, cv2.resize(texture, (side, side), interpolation=cv2.INTER_AREA)


def _outline(is_solid: np.ndarray) -> np.ndarray:
    contours = cv2.findContours(is_solid.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return max(contours[0], key=cv2.contourArea).reshape(-1, 2)
