"""Where separated frames go: a sink for each output."""
