"""SSIMULACRA 2 in single precision with OpenCV, as the package is too slow to fit with.

It uses that package's weights, and agrees with its scores to about 0.01.
"""

import cv2
import numpy as np
from ssimulacra2.ssimulacra2 import kC2, kOpsinAbsorbanceBias, kOpsinAbsorbanceMatrix, weights

WEIGHTS = weights.reshape(3, 6, 2, 3)
"""By plane, scale, norm and kind of error."""
SIGNALS = np.arange(256) / 255
LINEAR = np.float32(
    np.where(SIGNALS <= 0.04045, SIGNALS / 12.92, ((SIGNALS + 0.055) / 1.055) ** 2.4)
)
TO_CONES = np.c_[kOpsinAbsorbanceMatrix.reshape(3, 3), kOpsinAbsorbanceBias]
BLACK = np.cbrt(kOpsinAbsorbanceBias[0])
TO_XYB = np.array([[7, -7, 0, 0.42], [0.5, 0.5, 0, 0.01 - BLACK], [-0.5, -0.5, 1, 0.55]])
KERNEL = cv2.getGaussianKernel(11, 1.5, cv2.CV_32F)


def blur(plane: np.ndarray) -> np.ndarray:
    """Mirrored above and below, and black to the sides, as the package has it."""
    taller = cv2.copyMakeBorder(plane, 5, 5, 0, 0, cv2.BORDER_REFLECT)
    return cv2.sepFilter2D(taller, -1, KERNEL, KERNEL, borderType=cv2.BORDER_CONSTANT)[5:-5]


def pyramid(pixels: np.ndarray) -> dict[tuple[int, int], np.ndarray]:
    """By plane and scale, those that count."""
    light, planes = LINEAR[pixels.repeat(3 // pixels.shape[2], axis=2)], {}
    for scale in range(6):
        xyb = cv2.split(cv2.transform(np.cbrt(cv2.transform(light, TO_CONES)), TO_XYB))
        planes |= {(c, scale): xyb[c] for c in range(3) if WEIGHTS[c, scale].max() > 0.01}
        even = np.pad(light, ((0, len(light) % 2), (0, light.shape[1] % 2), (0, 0)), "edge")
        light = cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return planes


class Scorer:
    """For 8-bit (H, W, C) pixels of at least 256 a side."""

    def __init__(self, original: np.ndarray) -> None:
        self._known = {}
        for key, plane in pyramid(original).items():
            mean = blur(plane)
            self._known[key] = plane, mean, blur(plane * plane) - mean * mean

    def __call__(self, decoded: np.ndarray) -> float:
        total = 0.0
        for key, plane in pyramid(decoded).items():
            original, mean, variance = self._known[key]
            shift = blur(error := plane - original)
            own_mean = mean + shift
            spread = variance + blur(plane * plane) - own_mean**2 + np.float32(kC2)
            structure = (blur(error * error) - shift**2) / spread
            edges = (1 + np.abs(plane - own_mean)) / (1 + np.abs(original - mean)) - 1
            for kind, errors in enumerate((structure + shift**2 * (1 - structure), edges, -edges)):
                errors = np.maximum(errors, 0)
                norms = errors.mean(), np.square(np.square(errors)).mean() ** 0.25
                total += 0.95623826 * WEIGHTS[key][:, kind] @ norms
        return (
            100 - 10 * np.polyval([6.2484966e-5, -0.020884521, 2.3267656, 0], total) ** 0.62763365
        )
