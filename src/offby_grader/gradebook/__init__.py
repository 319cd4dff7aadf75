"""nbgrader's SQLite gradebook, with our results beside its tables."""
