"""The instructor's side: authoring, grading and everything else that may see an answer."""
