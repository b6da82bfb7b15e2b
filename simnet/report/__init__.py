"""The report of `analyze`: a network's shape, map, communities, attributes and backbone."""
