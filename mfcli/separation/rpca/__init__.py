"""The default method: robust PCA with a low fixed rank and outliers that have a shape."""
