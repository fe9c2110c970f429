"""The images that the codec's tables are fitted on. None is used for a quoted figure."""

import random
from collections.abc import Iterator
from pathlib import Path

import matplotlib
import numpy as np
import skimage.data
from PIL import Image, ImageDraw, ImageFont

# Below usr/share of the unpacked Debian packages: (folder, names, suffix).
DEBIAN_IMAGES = [
    (
        "backgrounds",
        "Bridge_by* Dragonfly_by* Kleiber_by* Picture_0B* Picture_1A* Wine_by* aitzgorri_by* "
        "free_by* friends_by* greentock_by* life_by* picosdeeuropa_by* seeding_by* sunset_by*",
        ".jpg",
    ),
    ("backgrounds/mate/nature", "Dune Garden LadyBird RainDrops", ".jpg"),
    ("palapeli/collection", "*", ".jpg"),
    (
        "wallpapers",
        "BytheWater ColdRipple ColorfulCups EveningGlow FallenLeaf Grey Kite Path",
        "/contents/images/2560x1600.jpg",
    ),
    ("doc/opencv-doc/examples/data", "aloeL board building leuvenA messi5 squirrel_cls", ".jpg"),
    ("doc/opencv-doc/examples/data", "basketball1 chicky_512 graf1 rubberwhale1 cards", ".png"),
    ("doc/opencv-doc/examples/text", "scenetext0[1-6]", ".jpg"),
    ("libjxl-testdata", "external/wesaturate/500px/*_srgb8 jxl/flower/flower", ".png"),
]
SKIMAGE_IMAGES = "astronaut brick chelsea coffee coins gravel ihc motorcycle_left"
LONG_SIDE = 800
LARGE_SIDE = 1400
SCREENS = 5


def load_corpus(debian_root: Path) -> list[np.ndarray]:
    """Every fitting image as 8-bit (H, W, C)."""
    images = [_scaled_down(path) for path in _paths(debian_root)]
    images += [_render_screen(random.Random(seed)) for seed in range(SCREENS)]
    return [np.atleast_3d(image) for image in images]


def load_large(debian_root: Path) -> list[np.ndarray]:
    """The middles of the large ones at their own scale, with their grain and their blur."""
    images = (Image.open(path) for path in _paths(debian_root))
    large = (np.array(each.convert("RGB")) for each in images if min(each.size) > LARGE_SIDE)
    corners = ((each, (np.array(each.shape[:2]) - LARGE_SIDE) // 2) for each in large)
    return [each[y : y + LARGE_SIDE, x : x + LARGE_SIDE].copy() for each, (y, x) in corners]


def _paths(debian_root: Path) -> Iterator[Path]:
    for folder, names, suffix in DEBIAN_IMAGES:
        for name in names.split():
            found = sorted((debian_root / "usr/share" / folder).glob(name + suffix))
            if not found:
                raise SystemExit(f"{folder}/{name}{suffix} is missing below {debian_root}")
            yield from found
    for name in SKIMAGE_IMAGES.split():
        yield Path(skimage.data.__file__).with_name(f"{name}.png")


def _scaled_down(path: Path) -> Image.Image:
    """Every JPEG shrinks, so that its own 8x8 grid is not learnt."""
    image = Image.open(path)
    side = min(LONG_SIDE, max(image.size) * (0.7 if image.format == "JPEG" else 1))
    image = image.convert("L" if image.mode == "L" else "RGB")
    image.thumbnail((side, side), Image.Resampling.LANCZOS, reducing_gap=None)
    return image


def _render_screen(rng: random.Random) -> Image.Image:
    """Panels of text and line art, like a screenshot or a diagram."""

    def colour(low: int, high: int) -> tuple[int, ...]:
        grey = rng.randint(low, high)
        return tuple(rng.randint(low, high) if rng.random() < 0.4 else grey for _ in range(3))

    fonts = sorted(Path(matplotlib.get_data_path()).glob("fonts/ttf/DejaVuS*[sfod].ttf"))
    screen = Image.new("RGB", (512, 384), "white")
    for _ in range(10):
        paper, ink = colour(200, 255), colour(0, 130)
        if rng.random() < 0.3:
            paper, ink = colour(0, 70), colour(150, 255)
        panel = Image.new("RGB", (rng.randint(80, 320), rng.randint(40, 200)), paper)
        draw = ImageDraw.Draw(panel)
        if rng.random() < 0.6:
            font = ImageFont.truetype(rng.choice(fonts), rng.randint(10, 22))
            draw.text((6, 4), "\n".join(_lines(rng)), ink, font)
        else:
            points = [(rng.randrange(panel.width), rng.randrange(panel.height)) for _ in range(7)]
            draw.line(points, ink, rng.randint(1, 3))
        draw.rectangle((0, 0, panel.width - 1, panel.height - 1), outline=colour(60, 200))
        screen.paste(panel, (rng.randint(-40, 400), rng.randint(-20, 320)))
    return screen


def _lines(rng: random.Random) -> list[str]:
    words = random.__doc__.split()
    return [" ".join(rng.sample(words, rng.randint(1, 7))) for _ in range(12)]
