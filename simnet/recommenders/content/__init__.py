"""What named attributes add to the default method. docs/content.md has the formulas."""
