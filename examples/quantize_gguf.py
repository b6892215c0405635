"""Turn a GGUF model of floats into a quantized one, a tensor at a time.

Every matrix gets the one type. Where rows are no multiple of 256 it gets llama-quantize's stand-in,
and where they are no multiple of 32 it stays as it is. Needs the `examples` extra:

    python examples/quantize_gguf.py model-f16.gguf model-q4_k.gguf Q4_K
"""

import argparse
import re
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Type
from tqdm import tqdm

import armnn_py as ann

FLOATS = Type.F32, Type.F16, Type.BF16
# What a file of each type calls itself, and the type for rows that are no multiple of 256.
TYPES = {
    **{name: (name, name) for name in ("Q8_0", "Q4_0", "Q4_1", "Q5_0", "Q5_1")},
    "Q2_K": ("Q2_K", "Q4_0"),
    "Q3_K": ("Q3_K_M", "Q4_0"),
    "Q4_K": ("Q4_K_M", "Q5_0"),
    "Q5_K": ("Q5_K_M", "Q5_1"),
    "Q6_K": ("Q6_K", "Q8_0"),
}
# Small matrices that llama.cpp leaves as floats, as many of its models need them.
KEPT_AS_FLOATS = re.compile(
    r"_norm\.|ffn_gate_inp|position_embd|token_types|attn_rel_b|ssm_conv1d|shortconv\.conv"
    r"|time_mix_(first|[wvag]\d|decay_w\d|lerp_fused)|altup|laurel|per_layer_model_proj"
)


def choose_type(tensor: gguf.ReaderTensor, wanted: str) -> Type:
    """GGUF lists a tensor's axes from the last, so `shape[0]` is the length of a row."""
    if gguf.GGML_QUANT_SIZES[tensor.tensor_type][0] > 1:
        raise ValueError(f"{tensor.name} is already {tensor.tensor_type.name}; start from floats")
    is_matrix = tensor.n_elements > tensor.shape[0] and tensor.name.endswith("weight")
    if is_matrix and tensor.tensor_type in FLOATS and not KEPT_AS_FLOATS.search(tensor.name):
        for candidate in (Type[wanted], Type[TYPES[wanted][1]]):
            if tensor.shape[0] % gguf.GGML_QUANT_SIZES[candidate][0] == 0:
                return candidate
    return tensor.tensor_type


def value_of(field: gguf.ReaderField) -> object:
    """Strings stay bytes, since a token need not be UTF-8."""
    if len(field.types) > 2:
        raise ValueError(f"its key {field.name} is a nested array, which gguf-py cannot write")
    if field.types[-1] is not gguf.GGUFValueType.STRING:
        return field.contents()
    strings = [field.parts[index].tobytes() for index in field.data]
    return strings if len(field.types) == 2 else strings[0]


def copy_metadata(reader: gguf.GGUFReader, writer: gguf.GGUFWriter, wanted: str) -> None:
    keys = gguf.Keys.General
    rewritten = keys.ARCHITECTURE, keys.FILE_TYPE, keys.QUANTIZATION_VERSION
    for field in reader.fields.values():
        if not field.data:
            print(f"leaving out {field.name}: gguf-py cannot write an empty array", file=sys.stderr)
        elif field.name not in rewritten and not field.name.startswith("GGUF."):
            writer.add_key_value(field.name, value_of(field), *field.types)
    writer.data_alignment = int(reader.alignment)
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{TYPES[wanted][0]}"])
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)


def quantized(tensor: gguf.ReaderTensor, chosen: Type) -> np.ndarray:
    """The reader gives BF16 as bytes, and the other floats as they are."""
    is_bytes = tensor.tensor_type is Type.BF16
    try:
        values = ann.dequantize_gguf(tensor) if is_bytes else tensor.data
        return ann.quantize_gguf(values, chosen)
    except ValueError as error:
        raise ValueError(f"in {tensor.name}, {error}") from None


def write_model(reader: gguf.GGUFReader, path: Path, wanted: str) -> Counter[str]:
    """Returns how many tensors got each type."""
    plan = [(tensor, choose_type(tensor, wanted)) for tensor in reader.tensors]
    architecture = reader.fields[gguf.Keys.General.ARCHITECTURE].contents()
    with closing(gguf.GGUFWriter(path, architecture)) as writer:
        copy_metadata(reader, writer, wanted)
        for tensor, chosen in plan:
            values, size = gguf.GGML_QUANT_SIZES[chosen]
            shape = tensor.shape[::-1].tolist()
            writer.add_tensor_info(
                tensor.name, shape, np.dtype("f4"), tensor.n_elements // values * size, chosen
            )
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        total = sum(tensor.n_bytes for tensor in reader.tensors)
        with tqdm(total=total, unit="B", unit_scale=True) as progress:
            for tensor, chosen in plan:
                is_kept = chosen is tensor.tensor_type
                writer.write_tensor_data(tensor.data if is_kept else quantized(tensor, chosen))
                progress.update(tensor.n_bytes)
    return Counter(chosen.name for _, chosen in plan)


def open_model(path: Path) -> gguf.GGUFReader:
    try:
        reader = gguf.GGUFReader(path)
    except (ValueError, LookupError) as error:
        raise ValueError(f"it is cut short, or is not GGUF ({error})") from None
    shards = reader.get_field(gguf.Keys.Split.LLM_KV_SPLIT_COUNT)
    if shards and shards.contents() > 1:
        raise ValueError("it is one shard of a model; join them with llama-gguf-split --merge")
    if reader.byte_order != "I":
        raise ValueError("it has the other byte order; use gguf-convert-endian first")
    if gguf.Keys.General.ARCHITECTURE not in reader.fields:
        raise ValueError("it names no architecture, so it is not a model")
    return reader


def convert(source: Path, target: Path, wanted: str) -> str:
    if target.exists() and (target.is_dir() or target.samefile(source)):
        raise ValueError(f"{target} is a folder or the source; name a new file")
    if not target.parent.is_dir():
        raise ValueError(f"there is no folder {target.parent}")
    start = time.perf_counter()
    reader = open_model(source)
    opened = time.perf_counter()
    # The file gets its name only once it is whole.
    with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=target.parent) as folder:
        unfinished = Path(folder, "model.gguf")
        counts = write_model(reader, unfinished, wanted)
        unfinished.replace(target)
    types = ", ".join(f"{count} {name}" for name, count in counts.most_common())
    return (
        f"{target}: {target.stat().st_size / 1e6:.1f} MB, with tensors of {types}\n"
        f"{opened - start:.1f} s for gguf-py to open the source, "
        f"{time.perf_counter() - opened:.1f} s to quantize and write"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("source", type=Path, help="a GGUF file of F32, F16 or BF16 tensors")
    parser.add_argument("target", type=Path)
    parser.add_argument("type", type=str.upper, choices=TYPES)
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it too cleans up
    try:
        print(convert(arguments.source, arguments.target, arguments.type))
    except KeyboardInterrupt:
        parser.exit(130, "interrupted\n")
    except (OSError, ValueError) as error:
        parser.exit(1, f"cannot quantize {arguments.source}: {error}\n")


if __name__ == "__main__":
    main()
