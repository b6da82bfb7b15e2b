"""Compiled loops. They take and return plain arrays, and know nothing of ids or graphs."""
