"""Whole jobs for users: the estimator on their own data, studies from Python, and `explain`."""
