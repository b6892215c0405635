"""File formats, as layers over the public functions."""
