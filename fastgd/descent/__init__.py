"""Gradient descent: one driver, and engines that only advance θ."""
