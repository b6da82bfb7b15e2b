"""The fast arithmetic: sparse rows, the search for neighbours, products and top-N lists."""
