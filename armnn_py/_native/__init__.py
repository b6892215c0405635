"""The C library: plans, jobs, memory and settings. Nothing else uses cffi."""
