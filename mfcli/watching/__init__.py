"""The work of `watch`: a thread for each source, from its frames to notices and files."""
