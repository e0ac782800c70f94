"""Data that arrives in pieces: chunks and Dask collections. Each piece is summarised, and summaries merge."""
