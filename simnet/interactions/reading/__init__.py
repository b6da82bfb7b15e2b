"""From users' files and frames to records of user, item, value and time.

Libraries unpack, decode and parse. This package decides where the table is and what its columns
mean. `reader` runs the steps: `sources` finds the bytes, `formats` makes a `Table` of them,
`columns` gives each column a role, `records` converts the cells, and `checks` asks about a reading
that cannot be meant.
"""
