"""Services that know nothing of least squares: checks, threads, memory, progress and files."""
