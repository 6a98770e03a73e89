"""Searches for a faster form of a saved kernel, and confirms it."""
