"""The screens of the approval queue."""
