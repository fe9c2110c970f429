"""Singular values, components and maps."""
