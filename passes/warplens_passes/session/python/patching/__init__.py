"""Turns what `warplens tune` found into edits of the user's Python, and checks them."""
