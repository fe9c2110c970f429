"""The command line: the only code that knows Click or prints."""
