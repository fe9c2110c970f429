"""The web pages on which events are looked through: one for a clip, and an index of many."""
