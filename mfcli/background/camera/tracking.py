"""Where the camera points in each frame."""

from dataclasses import dataclass
from itertools import islice, takewhile

import numpy as np

from mfcli.background.camera.homography import IDENTITY, reach, size_of
from mfcli.background.camera.keyframe import Keyframe, Match, high_pass

LONGEST_GAP = 4
"""Frames that may be blurred or hidden, after which the camera is still found again."""
_KEYFRAMES = 24  # that are remembered, so that a camera which turns back does not drift
_LOOK_BACK_EVERY = 8  # frames, since to try the older ones doubles a frame's cost
_LEAST_KEPT = 0.65  # of the corners that a keyframe began with: with fewer, it is time for another


@dataclass(eq=False)
class _Anchor:
    keyframe: Keyframe
    pose: np.ndarray
    most_agreeing: int = 0

    def serves(self, match: Match | None) -> bool:
        return match is not None and match.agreeing >= _LEAST_KEPT * self.most_agreeing


class CameraTracker:
    """Matches each frame to the oldest keyframe that serves, so that errors do not add up."""

    def __init__(self) -> None:
        self._anchors: list[_Anchor] = []
        self._pose = self._velocity = IDENTITY
        self._strays: np.ndarray | None = None
        self._turn = self._missed = 0

    def follow(self, luma: np.ndarray) -> np.ndarray | None:
        """The next frame's pose, from the first frame's pixels to its own, if it can be found."""
        picture = high_pass(luma)
        if not self._anchors:
            self._anchor, self._picture = _Anchor(Keyframe(picture), IDENTITY), picture
            self._anchors.append(self._anchor)
            return IDENTITY
        anchor = self._anchor
        is_at_rest = self._pose is anchor.pose
        expected = np.linalg.matrix_power(self._velocity, 1 + self._missed) @ self._pose
        match = self._locate(picture, anchor, None if is_at_rest else expected)
        if not anchor.serves(match):
            latest = _Anchor(Keyframe(self._picture, self._strays), self._pose)
            found = self._locate(picture, latest, None)
            found = found or self._locate(picture, latest, expected)
            if found and not (match and match.agreeing >= found.agreeing):
                anchor, match = latest, found
        if match is None:
            self._missed += 1
            if self._missed > LONGEST_GAP:  # start afresh, as if the camera had not moved meanwhile
                self._picture, self._velocity, self._strays = picture, IDENTITY, None
            return None
        self._picture = picture
        self._turn += 1
        if anchor is not self._anchor or self._turn % _LOOK_BACK_EVERY == 0:
            anchor, match = self._oldest(picture, anchor, match)
        self._adopt(anchor, match)
        return match.pose

    def _oldest(self, picture: np.ndarray, anchor: _Anchor, match: Match) -> tuple[_Anchor, Match]:
        size, back = size_of(picture), np.linalg.inv(match.pose)
        older = takewhile(lambda each: each is not anchor, self._anchors)
        near = (
            each for each in older if reach(each.pose @ back, size) < (1 - _LEAST_KEPT) * min(size)
        )
        for other in islice(near, 2):
            found = self._locate(picture, other, match.pose)
            if found and found.agreeing >= _LEAST_KEPT * match.agreeing:
                return other, found
        return anchor, match

    def _adopt(self, anchor: _Anchor, match: Match) -> None:
        if anchor not in self._anchors:
            self._anchors.append(anchor)
            del self._anchors[2:-_KEYFRAMES]
        anchor.most_agreeing = max(anchor.most_agreeing, match.agreeing)
        if not self._missed:
            self._velocity = match.pose @ np.linalg.inv(self._pose)
        self._missed = 0
        self._anchor, self._pose, self._strays = anchor, match.pose, match.strays

    @staticmethod
    def _locate(picture: np.ndarray, anchor: _Anchor, expected: np.ndarray | None) -> Match | None:
        """A match with its pose from the first frame. Unless `expected`, it is near the anchor."""
        guess = IDENTITY if expected is None else expected @ np.linalg.inv(anchor.pose)
        found = anchor.keyframe.locate(picture, guess)
        if found is None:
            return None
        if found.pose is IDENTITY:
            return found._replace(pose=anchor.pose)
        chained = found.pose @ anchor.pose
        return found._replace(pose=chained / np.cbrt(np.linalg.det(chained)))
