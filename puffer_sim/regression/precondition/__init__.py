"""The preconditioners, and the problem that each leaves for the solver."""
