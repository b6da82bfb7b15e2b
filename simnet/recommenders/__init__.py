"""Recommenders. Each scores a block of users; everything built on that is written once."""
