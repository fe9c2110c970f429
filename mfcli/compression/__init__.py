"""The layouts, entropy coding and the .mfz container."""
