"""The bounded layout: every value within a stated error, which may be 0."""
