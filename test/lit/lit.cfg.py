"""Configures lit. FIRN_BUILD names the build folder, if it is not `build`."""

import os
from pathlib import Path

import lit.formats

here = Path(__file__).resolve().parent
build = Path(os.environ.get("FIRN_BUILD", here.parents[1] / "build")).resolve()

config.name = "firn"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".pbtxt", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = str(here)
config.test_exec_root = str(build / "test/lit")
config.environment["PATH"] = os.pathsep.join(
    [str(build / "bin"), "/usr/lib/llvm-22/bin", config.environment["PATH"]]
)
