"""The queue in which a change that a model proposed waits until a person decides on it."""
