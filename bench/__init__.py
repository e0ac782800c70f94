"""The asv suite, and in `peers` the side-by-side comparison with other tools."""
