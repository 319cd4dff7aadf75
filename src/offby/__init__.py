"""All that a student gets. It holds no answers and needs only numpy, pandas, matplotlib and IPython."""

from offby.drills import practice
from offby.selfcheck import check, hint, solution

__all__ = ["check", "hint", "practice", "solution"]
