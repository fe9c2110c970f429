"""Finding inputs, naming outputs, and running jobs here or on a cluster."""
