"""The patches layout: a transform codec on bases fitted to the image, a stage per module."""
