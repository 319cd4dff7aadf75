"""The nine core functions. Lessons import their declarations from here."""
