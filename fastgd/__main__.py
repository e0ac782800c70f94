"""`python -m fastgd`."""

from .cli.main import program

program()
