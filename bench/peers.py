"""The other engines, each in float32 and behind its cheapest call from Python.

An engine is imported only in the process that times it, so that its threads and
allocator cannot disturb another's.
"""

import multiprocessing
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from bench.case import INPUT, OUTPUT, Array, Case, EngineError
from bench.timing import repeating, seconds_per_call

T = TypeVar("T")


@dataclass(frozen=True)
class Loaded:
    """An engine that has run once, with its buffers bound."""

    call: Callable[[], object]
    output: Array


def as_saved(case: Case) -> Path:
    return case.graph


def fused_or_as_saved(case: Case) -> Path:
    return case.fused_onnx if case.fused_onnx.exists() else case.graph


def to_onnx(case: Case) -> Path:
    if case.fused_onnx.exists():
        return case.fused_onnx
    path = case.folder / "model.onnx"
    if not path.exists():
        command = [sys.executable, "-m", "tf2onnx.convert", "--opset=18"]
        command += [f"--graphdef={case.graph}", f"--output={path}"]
        command += [f"--inputs={INPUT}:0", f"--outputs={OUTPUT}:0"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise EngineError("refused", done.stderr)
    return path


def to_flatbuffer(case: Case) -> Path:
    path = case.folder / "model.tflite"
    if not path.exists():
        import tensorflow as tf

        converter = tf.compat.v1.lite.TFLiteConverter.from_frozen_graph(
            str(case.graph), [INPUT], [OUTPUT], {INPUT: np.load(case.input).shape}
        )
        path.write_bytes(converter.convert())
    return path


def load_tensorflow(model: Path, x: Array, threads: int) -> Loaded:
    import tensorflow.compat.v1 as tf
    from tensorflow.core.protobuf.config_pb2 import CallableOptions

    with tf.Graph().as_default() as graph:
        tf.import_graph_def(tf.GraphDef.FromString(model.read_bytes()), name="")
    config = tf.ConfigProto(
        intra_op_parallelism_threads=threads, inter_op_parallelism_threads=1
    )
    session = tf.Session(graph=graph, config=config)
    # Unlike Session.run, this does no work in Python on each call.
    run = session._make_callable_from_options(
        CallableOptions(feed=[f"{INPUT}:0"], fetch=[f"{OUTPUT}:0"])
    )
    return Loaded(lambda: run(x), run(x)[0])


def load_xla(model: Path, x: Array, threads: int) -> Loaded:
    import tensorflow as tf

    tf.config.threading.set_intra_op_parallelism_threads(threads)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    graph = tf.compat.v1.GraphDef.FromString(model.read_bytes())

    # Imported outside any trace, so that the graph's functions stay defined.
    whole = tf.compat.v1.wrap_function(lambda: tf.import_graph_def(graph, name=""), [])
    pruned = whole.prune(f"{INPUT}:0", f"{OUTPUT}:0")

    def forward(x: tf.Tensor) -> tf.Tensor:
        return pruned(x)

    tensor = tf.constant(x)
    function = tf.function(forward, jit_compile=True, autograph=False)
    run = function.get_concrete_function(tensor)
    return Loaded(lambda: run(tensor), run(tensor).numpy())


def load_litert(model: Path, x: Array, threads: int) -> Loaded:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(str(model), num_threads=threads)
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], x)
    interpreter.invoke()
    output = interpreter.get_tensor(interpreter.get_output_details()[0]["index"])
    # The public invoke() first makes checks in Python that outlast a small model.
    return Loaded(interpreter._interpreter.Invoke, output)


def load_onnx_runtime(model: Path, x: Array, threads: int) -> Loaded:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model, options)
    binding = session.io_binding()
    binding.bind_cpu_input(session.get_inputs()[0].name, x)
    binding.bind_output(session.get_outputs()[0].name)
    session.run_with_iobinding(binding)
    # As for LiteRT, the layer written in Python is skipped.
    run, buffers = session._sess.run_with_iobinding, binding._iobinding
    return Loaded(lambda: run(buffers, None), binding.copy_outputs_to_cpu()[0])


def load_openvino(model: Path, x: Array, threads: int) -> Loaded:
    import openvino

    config = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        # The default is bfloat16 on processors that have it.
        "INFERENCE_PRECISION_HINT": "f32",
    }
    request = openvino.Core().compile_model(model, "CPU", config).create_infer_request()
    output = request.infer([x])[0]
    return Loaded(lambda: request.infer(share_outputs=True), output)


@dataclass(frozen=True)
class Peer:
    title: str
    convert: Callable[[Case], Path]
    load: Callable[[Path, Array, int], Loaded]

    def measure(self, case: Case, threads: int) -> float:
        """Seconds per call, or EngineError."""
        model = in_new_process(self.convert, case)
        return in_new_process(self._verify_and_time, case, model, threads)

    def _verify_and_time(self, case: Case, model: Path, threads: int) -> float:
        # An engine may keep a pointer to the input, and no reference.
        x = np.load(case.input)
        loaded = self.load(model, x, threads)
        case.verify(loaded.output)
        return seconds_per_call(repeating(loaded.call))


def in_new_process(function: Callable[..., T], *arguments: object) -> T:
    """Any failure there, a crash included, becomes an EngineError here."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        try:
            return pool.submit(function, *arguments).result()
        except EngineError:
            raise
        except Exception as error:
            raise EngineError("failed", str(error)) from error


PEERS = {
    "tensorflow": Peer("TensorFlow", as_saved, load_tensorflow),
    "xla": Peer("XLA", as_saved, load_xla),
    "litert": Peer("LiteRT", to_flatbuffer, load_litert),
    "onnxruntime": Peer("ONNX Runtime", to_onnx, load_onnx_runtime),
    "openvino": Peer("OpenVINO", fused_or_as_saved, load_openvino),
}
