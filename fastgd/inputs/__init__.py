"""Read what the caller gives: arrays, tables, categories and feature maps."""
