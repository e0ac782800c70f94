"""Files as a stream of Polars frames."""
