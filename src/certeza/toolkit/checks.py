"""Refusing impossible input."""

import numpy as np
from numpy.typing import ArrayLike

from certeza.errors import InputError


def require(condition: ArrayLike, message: str) -> None:
    """Write the condition so that NaN makes it false."""
    if not np.all(condition):
        raise InputError(message)
