"""Keeps hidden tests out of what `nbgrader generate_feedback` makes."""

from typing import Any

from nbgrader.preprocessors import ClearHiddenTests


class HideTests(ClearHiddenTests):
    """Once a plain hidden test has run, any traceback or output may quote it, so those go too."""

    def preprocess(self, nb: Any, resources: Any) -> tuple[Any, Any]:
        secrets_out = False
        for cell in nb.cells:
            marks = cell.metadata.get("nbgrader", {})
            is_test = marks.get("grade") and not marks.get("solution")
            is_judged = is_test and "offby" in cell.metadata  # its output is the judge's verdict
            secrets_out |= bool(is_test and self._remove_hidden_test_region(cell) and not is_judged)
            if secrets_out and not is_judged and cell.cell_type == "code":
                cell.outputs = []
        return nb, resources
