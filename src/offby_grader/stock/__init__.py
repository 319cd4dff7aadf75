"""Everything that imports nbgrader, which takes seconds to load."""
