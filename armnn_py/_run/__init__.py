"""The ways to run a request: direct, staged and lazy, and on the reference backend."""
