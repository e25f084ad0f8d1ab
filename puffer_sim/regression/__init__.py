"""Arrays in, arrays out: preconditioners, paths, selectors and conditions."""
