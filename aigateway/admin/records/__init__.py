"""The screens that report what happened: consumption, the log and the register."""
