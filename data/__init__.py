"""The synthetic sample, which installs as ``simnet.data``."""
