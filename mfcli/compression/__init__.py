"""The two layouts, entropy coding and the .mfz container."""
