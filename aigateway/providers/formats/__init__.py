"""The wire formats: for each, how a request is built and how its answer is read."""
