"""The public functions, a family a file, each beside its validation."""
