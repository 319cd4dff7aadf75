"""The model answers: the nine functions that students write."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def _column(values: ArrayLike) -> NDArray[np.float64]:
    """A list, array, Series or one-column table as a flat array of finite floats."""
    array = np.asarray(values, dtype=float)
    if array.ndim == 0 or array.size != len(array):
        raise ValueError("expected a flat sequence or a single column")
    if array.size == 0:
        raise ValueError("there are no rows")
    if not np.isfinite(array).all():
        raise ValueError("every value must be finite")
    return array.ravel()


def residuals(y_true: ArrayLike, y_pred: ArrayLike) -> NDArray[np.float64]:
    """Actual minus predicted, for each row."""
    actual, predicted = _column(y_true), _column(y_pred)
    if len(actual) != len(predicted):
        raise ValueError("y_true and y_pred differ in length")
    return actual - predicted


def mae(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """Mean absolute error."""
    return float(np.mean(np.abs(residuals(y_true, y_pred))))


def mse(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """Mean squared error."""
    return float(np.mean(residuals(y_true, y_pred) ** 2))


def rmse(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """Root mean squared error."""
    return float(np.sqrt(mse(y_true, y_pred)))


def ss_res(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """The squared error left after the model."""
    return float(np.sum(residuals(y_true, y_pred) ** 2))


def ss_tot(y_true: ArrayLike) -> float:
    """The squared error of always predicting the mean."""
    actual = _column(y_true)
    return float(np.sum((actual - actual.mean()) ** 2))


def r2_from_sums(ss_res: float, ss_tot: float) -> float:
    """The share of the baseline's squared error that the model removes."""
    if not np.isfinite([ss_res, ss_tot]).all():
        raise ValueError("both sums must be finite")
    if ss_tot <= 0:
        raise ValueError("R² is undefined unless ss_tot is above zero")
    return 1 - float(ss_res) / float(ss_tot)


def r2(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """The coefficient of determination."""
    actual = _column(y_true)
    # Rounding can leave SS_tot just above zero for a constant target, so compare the extremes.
    if actual.min() == actual.max():
        raise ValueError("R² is undefined for a constant target")
    return r2_from_sums(ss_res(actual, y_pred), ss_tot(actual))


def adjusted_r2(r2: float, n: int, k: int) -> float:
    """R² with a charge for each of the k input columns, fitted on n rows."""
    if not np.isfinite([r2, n, k]).all():
        raise ValueError("r2, n and k must be finite")
    if n <= k + 1:
        raise ValueError("adjusted R² needs more than k + 1 rows")
    return 1 - (1 - float(r2)) * (n - 1) / (n - k - 1)
