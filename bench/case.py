"""What every engine is given, and what it must give back."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]

INPUT = "x"
OUTPUT = "y"

# Engines sum in different orders, and deep networks compound the difference.
TOLERANCE = 1e-3


class EngineError(Exception):
    """Why an engine has no time for a model: one word for the table, and the rest."""

    def __init__(self, verdict: str, detail: str) -> None:
        super().__init__(verdict, detail)
        self.verdict = verdict
        self.detail = detail


@dataclass(frozen=True)
class Case:
    """The files of one model: a frozen graph from INPUT to OUTPUT, and its data."""

    folder: Path

    @property
    def graph(self) -> Path:
        return self.folder / "model.pb"

    @property
    def fused_onnx(self) -> Path:
        """Exists only where ONNX has a single op for what the graph spells out."""
        return self.folder / "fused.onnx"

    @property
    def input(self) -> Path:
        return self.folder / "input.npy"

    @property
    def expected(self) -> Path:
        return self.folder / "expected.npy"

    def measure_error(self, actual: Array) -> float:
        """The greatest difference from TensorFlow's output, over its largest value."""
        expected = np.load(self.expected)
        return float(np.abs(actual - expected).max() / np.abs(expected).max())

    def verify(self, actual: Array) -> None:
        """Raises EngineError unless `actual` is TensorFlow's output."""
        expected = np.load(self.expected)
        floor = TOLERANCE * np.abs(expected).mean()
        try:
            np.testing.assert_allclose(actual, expected, TOLERANCE, floor, strict=True)
        except AssertionError as error:
            raise EngineError("wrong", str(error)) from None
