"""Timings, the soak, the fuzzers and the checks of stated limits."""
