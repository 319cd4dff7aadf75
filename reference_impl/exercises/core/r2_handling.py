"""The input handling that is particular to R² and its parts."""

import numpy as np

from offby.key import diagnosis
from offby_grader.authoring.declare import Behaviour, Trap
from offby_grader.authoring.handling import PRECISION, always, variation

_NEAR_A_BILLION = variation(
    lambda y, p: (y + 1e9, p + 1e9),
    {
        **always(
            diagnosis(
                "cancels-at-large-offset",
                "Your function breaks down on large values that lie close together.",
                "Squaring first and subtracting afterwards loses the small differences between huge numbers.",
                "Subtract the mean from each value first and square afterwards, in ordinary floats.",
            )
        ),
        "ValueError": diagnosis(
            "close-values-taken-for-constant",
            "You refuse large values that lie close together, as if they were all equal.",
            "A test for nearly equal values does that. So does squaring before you subtract the mean, which "
            "loses the small differences between huge numbers.",
            "Test for exactly equal values, and subtract the mean before you square.",
        ),
    },
)
PRECISION_NEAR_A_BILLION = Behaviour(
    "works in floats, without rounding or overflow, even for values near 1e9",
    [*PRECISION.traps, _NEAR_A_BILLION],
)

_NO_VARIATION = "With no variation in the target, SS_tot is 0 and R² is undefined."
ZERO_SS_TOT = Behaviour(
    "raises ValueError when ss_tot is 0",
    [
        Trap(
            [(5.0, 0.0), (0.0, 0.0), (5, 0), (np.float64(5), np.float64(0))],
            always(
                diagnosis(
                    "no-check-for-zero-ss-tot",
                    "An ss_tot of 0 does not get a ValueError.",
                    _NO_VARIATION,
                    "Test ss_tot before you divide by it, and raise a ValueError if it is 0.",
                )
            ),
            lambda rng: [(round(rng.uniform(1, 90), 2), 0.0)],
        )
    ],
)


def _constant(value, n):
    return np.full(n, float(value)), np.arange(1.0, n + 1)


_COMPARE_VALUES = "Ask whether the smallest actual value equals the largest, and raise a ValueError if so."
CONSTANT_TARGET = Behaviour(
    "raises ValueError when all the actual values are equal",
    [
        Trap(
            [_constant(4, 2), _constant(4, 4), (np.full(2, 4.0), np.full(2, 4.0))],
            always(
                diagnosis(
                    "no-check-for-constant-target",
                    "A target whose values are all equal does not get a ValueError.",
                    _NO_VARIATION,
                    _COMPARE_VALUES,
                )
            ),
            lambda rng: [_constant(rng.integers(5, 10**9), 4)],
        ),
        # However floats are added up, the mean of at least one of these misses the value itself.
        Trap(
            [_constant(*rows) for rows in [(0.1, 3), (0.1, 7), (0.7, 6), (0.9, 9), (7.1, 11), (0.1, 11)]],
            always(
                diagnosis(
                    "constant-check-defeated-by-rounding",
                    "Your test for a constant target misses some constants.",
                    "In floats, the mean of three 0.1s is not quite 0.1. SS_tot then comes out a hair above "
                    "zero, slips past a test for 0, and makes R² enormous.",
                    _COMPARE_VALUES,
                )
            ),
        ),
    ],
)
