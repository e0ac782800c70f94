"""Every sweep over the rows."""
