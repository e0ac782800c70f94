"""Many small fits at once, in float64 first and in double-double where that is not enough."""
