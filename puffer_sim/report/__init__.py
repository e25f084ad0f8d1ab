"""Summaries, figures, claims and pages. Everything here reads stored rows and fits nothing."""
