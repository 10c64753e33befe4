"""The LP solvers. Each takes a `Program` and a table, and returns an `Answer`."""
