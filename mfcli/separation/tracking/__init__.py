"""From masks to objects that keep their numbers, and from those that move to events."""
