"""The front end that traces a NumPy function."""
