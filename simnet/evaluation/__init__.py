"""Metrics, comparisons, sweeps and tuning."""
