"""The default estimator for a response with two values."""
