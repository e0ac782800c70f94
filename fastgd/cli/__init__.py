"""The command line: a thin front that turns files into data frames."""
