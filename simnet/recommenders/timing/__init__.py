"""What dates add to the default method: trends, the order of items, and repeat purchases."""
