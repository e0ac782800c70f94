"""The public functions: check the options, read the input, call a solver and build the result."""
