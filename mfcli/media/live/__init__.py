"""Sources that are read as they happen: pipes, cameras and network streams."""
