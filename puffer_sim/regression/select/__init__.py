"""From a path to one model: selectors, refits and whole methods."""
