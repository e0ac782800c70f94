"""What a fit tells, predicts and saves."""
