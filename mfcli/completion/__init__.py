"""Filling what is missing from images, clips and tables."""
