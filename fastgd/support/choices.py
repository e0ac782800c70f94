"""The values that options may take. The command reads them before it has imported anything heavy."""

EXACT_METHODS = "auto", "normal", "qr", "svd"
METHODS = *EXACT_METHODS, "cg", "gd"
ENGINES = "auto", "numba", "numpy", "autograd", "gram", "python"
SCHEDULES = "constant", "inverse"
SCALES = "standard", "range"
MISSING = "raise", "drop"
UNSEEN = "raise", "nan", "mean"
