"""The screens that report what happened: consumption, the log, invoices and the register."""
