import functools

import numpy as np

from reference_impl import metrics
from reference_impl.exercises.core.mistakes import mistake
from reference_impl.exercises.core.mistakes.families import averaging_slips, percentage_error, residual_slips

_SIZE_OF_EACH = "Take the size of each residual before you combine the rows."
_NO_SQUARES = "MAE removes each sign with the absolute value, and squares nothing."

MISTAKES = [
    *mistake(
        "no-absolute-value",
        "You average the residuals with their signs still on.",
        "Misses in opposite directions cancel, so +5 and −5 look like a perfect model.",
        _SIZE_OF_EACH,
        lambda y, p: np.mean(y - p),
        lambda y, p: np.mean(p - y),
    ),
    *mistake(
        "no-absolute-value",
        "You take the median of the residuals, with their signs still on.",
        "That shows which way the model leans. MAE is the mean of the sizes of the misses.",
        _SIZE_OF_EACH,
        lambda y, p: np.median(y - p),
    ),
    *mistake(
        "root-of-each-miss",
        "You take the square root of each miss.",
        "A miss of 4 should count as 4. A root would only be needed to undo a square.",
        _SIZE_OF_EACH,
        lambda y, p: np.mean(np.sqrt(abs(y - p))),
    ),
    *mistake(
        "squares-before-subtracting",
        "You square the inputs before you subtract.",
        "The miss is the plain difference, in the target's own units.",
        _NO_SQUARES,
        lambda y, p: np.mean(abs(y**2 - p**2)),
    ),
    *mistake(
        "absolute-value-of-the-total",
        "You take the absolute value of the running total, not of each residual.",
        "A miss in the other direction then lowers the total.",
        _SIZE_OF_EACH,
        lambda y, p: functools.reduce(lambda total, e: abs(total + e), y - p, 0) / len(y),
    ),
    *mistake(
        "absolute-value-after-averaging",
        "You take the absolute value after combining the rows.",
        "By then, misses in opposite directions have already cancelled.",
        _SIZE_OF_EACH,
        lambda y, p: abs(np.mean(y - p)),
    ),
    *mistake(
        "absolute-value-before-subtracting",
        "You take the absolute value of an input, not of the difference.",
        "The subtraction comes afterwards, so it can still be negative and misses still cancel.",
        "Subtract first, and put the whole difference inside the absolute value.",
        lambda y, p: np.mean(abs(y) - abs(p)),
        lambda y, p: np.mean(abs(p) - abs(y)),
        lambda y, p: np.mean(abs(y) - p),
        lambda y, p: np.mean(y - abs(p)),
    ),
    *mistake(
        "computes-mse",
        "You square the residuals, which gives the mean squared error.",
        "That is in squared units, and gives large misses extra weight.",
        _NO_SQUARES,
        metrics.mse,
    ),
    *mistake(
        "computes-rmse",
        "You square, average and take a root, which gives the root mean squared error.",
        "The root does not undo the squares once they are averaged, so large misses keep their extra weight.",
        _NO_SQUARES,
        metrics.rmse,
    ),
    *mistake(
        "straight-line-distance",
        "You take the root of the summed squares, as a vector's norm does by default.",
        "That is not the sum of the sizes: for misses of 3 and 4 it gives 5, not 7.",
        _NO_SQUARES,
        lambda y, p: np.sqrt(metrics.ss_res(y, p)) / len(y),
    ),
    *mistake(
        "spread-of-the-residuals",
        "You measure how the residuals spread round their own mean.",
        "A model that is always 10 too high would look perfect.",
        "Measure each residual's distance from zero.",
        lambda y, p: np.mean(abs(y - p - np.mean(y - p))),
        lambda y, p: np.std(y - p),
    ),
    *mistake(
        "counts-the-misses",
        "You count how many predictions are wrong, or right.",
        "That suits categories. A predicted number is almost never exact, so what matters is how far off it is.",
        "Average the sizes of the misses.",
        lambda y, p: np.mean(y != p),
        lambda y, p: np.mean(y == p),
    ),
    *percentage_error(
        lambda y, p: np.mean(abs(y - p) / y), lambda y, p: np.mean(2 * abs(y - p) / (abs(y) + abs(p)))
    ),
    *averaging_slips(np.abs),
    *residual_slips(lambda e: np.mean(abs(e))),
]
