"""Print the table of supported types in docs/workloads.md, from the support queries themselves."""

import armnn_py as ann

FACTORY = ann.WorkloadFactory()
RANGES = ann.TensorInfo((1, 2), "float32")
QUERIES = {
    "quantize": FACTORY.is_quantize_supported,
    "dequantize": FACTORY.is_dequantize_supported,
    "quantize_minmax": lambda x, y: FACTORY.is_quantize_minmax_supported(x, y, RANGES),
    "dequantize_minmax": lambda x, y: FACTORY.is_dequantize_minmax_supported(x, RANGES, y),
    "elementwise_unary": lambda x, y: FACTORY.is_elementwise_unary_supported(
        ann.UnaryOperation.Exp, x, y
    ),
    "softmax": FACTORY.is_softmax_supported,
}


def roles(kind: ann.DataType, layer: str) -> str:
    infos = [ann.TensorInfo(1, other, scale) for other in ann.DataType for scale in (None, 1)]
    pairs = [(own, other) for own in infos if own.data_type is kind for other in infos]
    reads = any(QUERIES[layer](own, other) for own, other in pairs)
    writes = any(QUERIES[layer](other, own) for own, other in pairs)
    return ", ".join(["in"] * reads + ["out"] * writes)


def support_table() -> str:
    rows = [
        ["`DataType`", "dtype", *(f"`{layer}`" for layer in QUERIES)],
        ["---"] * (len(QUERIES) + 2),
    ]
    rows += [
        [kind.name, kind.dtype.name, *(roles(kind, layer) for layer in QUERIES)]
        for kind in ann.DataType
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


if __name__ == "__main__":
    print(support_table())
