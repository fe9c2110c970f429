"""One factorization per module. Arrays in, arrays out."""
