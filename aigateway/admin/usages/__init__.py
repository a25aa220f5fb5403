"""The screens for usages: their list, each one's settings, and Try it."""
