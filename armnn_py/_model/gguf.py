"""GGUF's types. csrc/kernels/gguf_formats.h says what is in their blocks."""

from typing import NamedTuple


class GgufType(NamedTuple):
    name: str
    values: int  # in a block
    bytes: int
    is_encoded: bool = False
    floats: str | None = None  # the element type, where a block is one plain float


GGUF_TYPES = {
    row.name: row
    for row in (
        GgufType("Q8_0", 32, 34, is_encoded=True),
        GgufType("Q4_0", 32, 18, is_encoded=True),
        GgufType("Q4_1", 32, 20, is_encoded=True),
        GgufType("Q5_0", 32, 22, is_encoded=True),
        GgufType("Q5_1", 32, 24, is_encoded=True),
        GgufType("Q2_K", 256, 84, is_encoded=True),
        GgufType("Q3_K", 256, 110, is_encoded=True),
        GgufType("Q4_K", 256, 144, is_encoded=True),
        GgufType("Q5_K", 256, 176, is_encoded=True),
        GgufType("Q6_K", 256, 210, is_encoded=True),
        GgufType("IQ4_NL", 32, 18),
        GgufType("IQ4_XS", 256, 136),
        GgufType("MXFP4", 32, 17),
        GgufType("F32", 1, 4, floats="float32"),
        GgufType("F16", 1, 2, floats="float16"),
        GgufType("BF16", 1, 2, floats="bfloat16"),
    )
}
