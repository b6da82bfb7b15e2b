"""Splits, metrics, comparisons, sweeps and tuning."""
