c = get_config()  # noqa: F821

c.CourseDirectory.course_id = "offby"

# These lines put offby's repair, sandbox and judge behind nbgrader's own commands and Formgrader's buttons.
c.Autograde.pre_convert_hook = "offby_grader.stock.autograde.name_expected_notebooks"
c.Autograde.exporter_class = "offby_grader.stock.autograde.GradingExporter"
c.GenerateAssignment.preprocessors = [
    "nbgrader.preprocessors.LockCells",
    "offby_grader.stock.release.ClearAnswers",
    "nbgrader.preprocessors.ClearOutput",
    "nbgrader.preprocessors.CheckCellMetadata",
    "nbgrader.preprocessors.ComputeChecksums",
    "nbgrader.preprocessors.SaveCells",
    "nbgrader.preprocessors.ClearHiddenTests",
    "nbgrader.preprocessors.ClearMarkScheme",
    "nbgrader.preprocessors.ComputeChecksums",
    "nbgrader.preprocessors.CheckCellMetadata",
]
c.GenerateFeedback.preprocessors = [
    "nbgrader.preprocessors.GetGrades",
    "offby_grader.stock.feedback.HideTests",
    "nbgrader.preprocessors.ClearMarkScheme",
    "nbconvert.preprocessors.CSSHTMLHeaderPreprocessor",
]
