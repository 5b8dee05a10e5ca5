"""Pages about evaluations: the report, and the blind vote."""
