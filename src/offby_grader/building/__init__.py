"""Makes course folders, their notebooks and handouts."""
