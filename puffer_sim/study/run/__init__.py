"""Computing the rows that a folder lacks, here or on a cluster."""
