"""Files to frames and back: the only code that knows ffmpeg or an image format."""
