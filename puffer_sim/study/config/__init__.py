"""From a YAML file to the cells of a study, and the keys of their rows."""
