"""Threads, progress, memory and safe writing. Nothing here knows about recommending."""

from simnet._runtime import address_space

# Without ulimit -v this does nothing. With it, it has to come before any thread or table exists.
address_space.reserve_less()
