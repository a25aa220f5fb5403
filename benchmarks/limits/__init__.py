"""Input past each limit that the manual states, and at ten times its usual size."""
