"""CLIP OUTPUT: masks from OpenCV's MOG2, less shadows, with a median and a closing."""

import sys

import cv2
from matrices import open_writer

capture = cv2.VideoCapture(sys.argv[1])
size = int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
writer = open_writer(sys.argv[2], size, capture.get(cv2.CAP_PROP_FPS), "-qp", "0")
subtractor = cv2.createBackgroundSubtractorMOG2()
kernel = cv2.getStructuringElement(cv2.MORPH_RECT, (7, 7))
while (frame := capture.read()[1]) is not None:
    _, mask = cv2.threshold(subtractor.apply(frame), 200, 255, cv2.THRESH_BINARY)
    writer.send(cv2.morphologyEx(cv2.medianBlur(mask, 5), cv2.MORPH_CLOSE, kernel))
writer.close()
