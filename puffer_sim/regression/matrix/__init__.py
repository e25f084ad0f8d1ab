"""X behind one interface, with no y: storage, weights, centring, covariates and factors."""
