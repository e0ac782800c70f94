"""Formulas. formulaic parses them; what they may compute is a short list, and what they learn is plain numbers."""
