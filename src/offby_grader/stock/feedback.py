"""Keeps hidden tests out of what `nbgrader generate_feedback` makes."""

import math
from typing import Any

from nbgrader.preprocessors import ClearHiddenTests
from nbgrader.utils import is_locked


class HideTests(ClearHiddenTests):
    """Once a plain hidden test has run, any traceback or output may quote it, so those go too."""

    def preprocess(self, nb: Any, resources: Any) -> tuple[Any, Any]:
        run_cells, secret_cells = [], []
        for cell in nb.cells:
            had_hidden_tests = is_locked(cell) and self._remove_hidden_test_region(cell)
            is_judged = is_locked(cell) and "offby" in cell.metadata  # its output is the judge's verdict
            if cell.cell_type == "code" and not is_judged:
                secret_cells += [cell] * had_hidden_tests
                run_cells.append((cell, bool(secret_cells)))
        # A cell above a test may have been run after it.
        first_secret = min((cell.execution_count or math.inf for cell in secret_cells), default=math.inf)
        for cell, follows_a_secret in run_cells:
            if follows_a_secret or (cell.execution_count or 0) >= first_secret:
                cell.outputs = []
        return nb, resources
