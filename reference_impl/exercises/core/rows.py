"""The worked examples and row-by-row tables that the functions of (y_true, y_pred) share."""

EXAMPLES = [
    ([3, 8, 4], [5, 7, 0]),
    ([6, 4, 9, 12, 7], [5, 6, 9, 8, 7.5]),
    ([-2, 5, 0.5, 3], [1.5, 6, -1, 9]),
    # Smaller than any seeded rows, so that a slip in the last decimals shows here first.
    ([0.3, 0.1, 0.2, 0.45], [0.26, 0.18, 0.21, 0.38]),
]


def residual_columns(y, p):
    return {"actual": y, "predicted": p, "residual": y - p}


def square_columns(y, p):
    return {**residual_columns(y, p), "squared": (y - p) ** 2}


def total(values):
    """A sum written out, as in 4 + 1 + 16 = 21."""
    return " + ".join(f"{value:g}" for value in values) + f" = {sum(values):g}"
