"""Similarity networks: the rules, the sparse arrays that they give, and NetworkX graphs."""
