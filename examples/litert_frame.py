"""A camera frame into a LiteRT model's input, and its output decoded. Needs ai-edge-litert."""

import numpy as np
from litert_model import one_operator

import armnn_py as ann

MEAN, STD = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)

# For a real model: Interpreter("model.tflite"), then allocate_tensors().
tensor = ann.TensorInfo((1, 224, 224, 3), "int8", scale=0.0187, offset=-14)
interpreter = one_operator("RELU", tensor, tensor)
(source,), (result,) = interpreter.get_input_details(), interpreter.get_output_details()

bgr = np.random.default_rng(0).integers(0, 256, (224, 224, 3), np.uint8)

# LiteRT only lends its buffers, so fetch them for each frame and keep no reference.
scale, zero_point = source["quantization"]
ann.normalize(
    bgr,
    MEAN,
    STD,
    scale=scale,
    zero_point=zero_point,
    reverse_channels=True,
    out=interpreter.tensor(source["index"])()[0],
)
interpreter.invoke()

reported = result["quantization_parameters"]
values = ann.dequantize(
    interpreter.tensor(result["index"])(),
    reported["scales"],
    reported["zero_points"],
    axis=reported["quantized_dimension"],
)

expected = np.maximum((bgr[..., ::-1] - np.array(MEAN)) / STD, 0)
error = np.abs(values - expected).max() / scale
print(f"{values.shape} {values.dtype}, worst error {error:.2f} steps")
