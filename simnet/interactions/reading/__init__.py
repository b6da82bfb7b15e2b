"""From users' files and frames to records of user, item, value and time.

Libraries unpack, decode and parse. This package decides where the table is and what its
columns mean.
"""
