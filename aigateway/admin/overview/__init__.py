"""The first page of the back office, with its alerts and the settings of the whole shop."""
