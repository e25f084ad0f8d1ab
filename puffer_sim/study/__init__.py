"""From a config to stored rows: reading, planning, running and keeping results."""
