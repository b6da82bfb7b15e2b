"""Who liked what: the data model, its ids, and reading it from files and frames."""
