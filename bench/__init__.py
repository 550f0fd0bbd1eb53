"""Times firn beside other inference engines. README.md describes the method."""

import os

# Set before any engine loads, here and in every worker process.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# Two of the peers would otherwise report their use over the network.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
