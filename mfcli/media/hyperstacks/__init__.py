"""A clip with all its channels and slices at once: read in chunks, and written back."""
