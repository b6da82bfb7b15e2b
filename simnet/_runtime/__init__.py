"""Threads, progress, memory and safe writing. Nothing here knows about recommending."""
