"""Pages for people: feedback for each student and a report on the class."""
