"""fastgd beside other tools, on the same data in one run: `python -m bench.peers`."""
