"""Label maps, their grids, and the files that hold them."""
