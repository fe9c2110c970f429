"""The stack layout: all frames, as local low rank plus sparse."""
