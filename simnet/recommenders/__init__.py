"""Recommenders. A method's file says how it learns and scores; the rest is written once.

``base.Recommender`` holds the settings and is what users call. Its `_learn` gives a
``fitted.Fitted``, which holds what was learnt and scores a block of users.
"""
