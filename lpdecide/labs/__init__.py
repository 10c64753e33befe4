"""The Bayes and Minimax labs of the RPZ course, Czech Technical University in Prague.

`bayes` and `minimax` offer the library under the course's names and conventions.
"""
