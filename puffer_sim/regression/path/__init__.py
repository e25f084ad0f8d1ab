"""Penalties, and the solvers that follow their paths and check every knot."""
