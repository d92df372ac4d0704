"""Whole jobs, from paths to paths: what the command runs."""
