from offby_grader.authoring.declare import Behaviour, Exercise
from offby_grader.authoring.handling import CONTAINERS, PRECISION, UNCHANGED, UNEQUAL_LENGTHS
from reference_impl import metrics
from reference_impl.exercises.core.mistakes.residuals import MISTAKES
from reference_impl.exercises.core.rows import EXAMPLES, residual_columns

RESIDUALS = Exercise(
    metrics.residuals,
    points=5,
    examples=EXAMPLES,
    behaviours=[
        CONTAINERS,
        PRECISION,
        Behaviour("raises ValueError for unequal lengths", UNEQUAL_LENGTHS),
        UNCHANGED,
    ],
    mistakes=MISTAKES,
    hints=[
        "A residual belongs to one row: how far the actual value lies above the prediction. "
        "Five rows in means five residuals out.",
        "Two NumPy arrays subtract row by row, with no loop. Lists do not, Series pair up by label, and a "
        "column pairs with every row, so make both inputs the same plain kind of array first.",
        "Three steps. Turn each input into an array of floats and flatten it (look up asarray and ravel). "
        "Raise a ValueError if the two lengths differ. Then take the predictions away from the actual values.",
    ],
    explanation="Converting first means that lists, Series and columns all become the same thing: a flat "
    "array of floats, paired by position. The lengths are compared because NumPy would stretch a single "
    "value over every row. Actual comes first, so a positive residual means that the model guessed too low.",
    working=lambda y, p: (
        residual_columns(y, p),
        ["Each residual is actual − predicted, and keeps its sign."],
    ),
)
