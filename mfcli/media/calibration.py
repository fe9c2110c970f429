"""What a file says of the size of its pixels and of the steps between its frames."""

from typing import NamedTuple

_METRES = {"nm": 1e-9, "um": 1e-6, "micron": 1e-6, "mm": 1e-3, "cm": 1e-2, "m": 1, "inch": 0.0254}


class Calibration(NamedTuple):
    """Each value is None where the file is silent."""

    pixel_size: tuple[float, float] | None = None
    """Width and height, in `unit`."""
    unit: str = ""
    interval: float | None = None
    """Seconds from one frame to the next."""
    spacing: float | None = None
    """From one slice of a volume to the next, in `unit`."""

    @classmethod
    def of_dpi(cls, dpi: tuple[float, float] | None) -> Calibration:
        """The calibration of an image with so many pixels to the inch."""
        if not dpi or not all(each > 0 for each in dpi):
            return cls()
        return cls((1 / float(dpi[0]), 1 / float(dpi[1])), "inch")

    @property
    def dpi(self) -> tuple[float, float] | None:
        """Pixels to the inch, if the unit is a length that we know."""
        if not self.pixel_size or self.unit not in _METRES:
            return None
        inch = _METRES["inch"] / _METRES[self.unit]
        return inch / self.pixel_size[0], inch / self.pixel_size[1]

    def resized(self, old: tuple[int, int], new: tuple[int, int]) -> Calibration:
        """That of the same picture, scaled from one (width, height) to another."""
        if not self.pixel_size or old == new:
            return self
        width, height = self.pixel_size
        return self._replace(pixel_size=(width * old[0] / new[0], height * old[1] / new[1]))

    def turned(self, orientation: int) -> Calibration:
        """That of the picture once an EXIF or TIFF orientation has been applied."""
        if not self.pixel_size or orientation not in (5, 6, 7, 8):
            return self
        return self._replace(pixel_size=(self.pixel_size[1], self.pixel_size[0]))
