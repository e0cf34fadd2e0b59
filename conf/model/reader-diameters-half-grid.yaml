# The diameter of the same outline, after it went through a grid of half the resolution.
predictions: data/lidc/diameters/reader-half-grid.csv
