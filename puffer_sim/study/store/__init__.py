"""A results folder, and what is read back from it."""
