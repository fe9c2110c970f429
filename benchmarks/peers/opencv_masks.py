"""NAME CLIP: the masks of one of OpenCV's subtractors, as raw bytes on standard output.

It runs at its defaults, less shadows, with a median and a closing. GSOC needs the contrib build.
"""

import sys

import cv2

name, clip = sys.argv[1:]
subtractor = getattr(cv2.bgsegm if name == "GSOC" else cv2, f"createBackgroundSubtractor{name}")()
kernel = cv2.getStructuringElement(cv2.MORPH_RECT, (7, 7))
capture = cv2.VideoCapture(clip)
while (frame := capture.read()[1]) is not None:
    mask = cv2.medianBlur(cv2.compare(subtractor.apply(frame), 200, cv2.CMP_GT), 5)
    sys.stdout.buffer.write(cv2.morphologyEx(mask, cv2.MORPH_CLOSE, kernel).data)
