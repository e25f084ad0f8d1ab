"""The method on users' own data: the estimator, stability and diagnosis."""
