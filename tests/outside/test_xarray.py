"""Against xarray's CF packing, in memory and through real netCDF files."""

import numpy as np
import pytest

import armnn_py as ann
from helpers import assert_same, code_range

xarray = pytest.importorskip("xarray")
netCDF4 = pytest.importorskip("netCDF4")

pytestmark = pytest.mark.usefixtures("isa")

# The field's type, that of its two attributes, and an offset that dwarfs its spread.
FIELDS = pytest.mark.parametrize(
    ("floats", "attribute", "add_offset"),
    [
        ("float32", np.float32, 101325.3),
        ("float64", np.float64, 1.7e9 + 0.3),
        ("float64", float, 1.7e9 + 0.3),
        ("float64", np.float32, 101325.3),
    ],
)


def field_and_encoding(rng, floats, attribute, add_offset, dtype):
    """Half the values lie at a tie, as nearly as the type allows, and a tenth are NaN."""
    low, high = code_range(dtype)
    scale, add_offset = attribute(900.7 / (high - low)), attribute(add_offset)
    steps = rng.integers(low * 1.9 + 8, high * 1.9, (60, 70)) / 2
    field = (steps * float(scale) + float(add_offset)).astype(floats)
    field[rng.random(field.shape) < 0.1] = np.nan
    fill = np.dtype(dtype).type(low or high)
    encoding = {"scale_factor": scale, "add_offset": add_offset, "_FillValue": fill}
    return field, encoding


def pack(field, encoding, dtype):
    return ann.quantize_cf(field, dtype, attributes=encoding).codes


def packed_by_xarray(field, encoding, dtype):
    variable = xarray.Variable(("y", "x"), field, encoding=encoding | {"dtype": dtype})
    return xarray.conventions.encode_cf_variable(variable)


@FIELDS
@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint16", "int32"])
def test_codes_and_values_have_xarrays_bits(rng, floats, attribute, add_offset, dtype):
    field, encoding = field_and_encoding(rng, floats, attribute, add_offset, dtype)
    # 32-bit codes are decoded in float64, and so are encoded in it too.
    theirs = packed_by_xarray(field.astype(float) if dtype == "int32" else field, encoding, dtype)
    assert_same(pack(field, encoding, dtype), theirs.values)
    decoded = xarray.conventions.decode_cf_variable("field", theirs).values
    ours = ann.dequantize_cf(theirs.values, encoding)
    assert (ours.dtype, ours.tobytes()) == (decoded.dtype, decoded.tobytes())
    assert_same(np.isnan(ours), np.isnan(field))


@FIELDS
def test_xarray_reads_a_file_of_our_codes(rng, tmp_path, floats, attribute, add_offset):
    field, encoding = field_and_encoding(rng, floats, attribute, add_offset, "int16")
    codes = pack(field, encoding, "int16")
    with netCDF4.Dataset(tmp_path / "ours.nc", "w") as file:
        axes = [file.createDimension(*axis) for axis in zip("yx", codes.shape, strict=True)]
        variable = file.createVariable(
            "field", codes.dtype, axes, fill_value=encoding["_FillValue"]
        )
        variable.set_auto_maskandscale(False)
        variable.setncatts({key: encoding[key] for key in ("scale_factor", "add_offset")})
        variable[:] = codes
    read = xarray.load_dataarray(tmp_path / "ours.nc").values
    assert_same(read, ann.dequantize_cf(codes, encoding))
    slack = encoding["scale_factor"] / 2 + 2 * np.spacing(np.nanmax(read).astype(floats))
    np.testing.assert_allclose(read, field, rtol=0, atol=slack + np.spacing(np.nanmax(read)))


@FIELDS
@pytest.mark.parametrize("format", ["NETCDF4", "NETCDF3_CLASSIC"])
def test_we_read_a_file_of_xarrays_codes(rng, tmp_path, floats, attribute, add_offset, format):
    field, encoding = field_and_encoding(rng, floats, attribute, add_offset, "int16")
    path = tmp_path / "theirs.nc"
    dataset = xarray.Dataset({"field": (("y", "x"), field)})
    dataset.to_netcdf(path, format=format, encoding={"field": encoding | {"dtype": "int16"}})
    with netCDF4.Dataset(path) as file:
        variable = file["field"]
        variable.set_auto_maskandscale(False)
        assert_same(variable[:], pack(field, encoding, "int16"))
        assert_same(
            ann.dequantize_cf(variable[:], vars(variable)), xarray.load_dataarray(path).values
        )


def test_we_differ_where_xarray_loses_data():
    field = np.array([[40000.0, -9999.0]])
    encoding = {"scale_factor": 1.0, "add_offset": 0.0, "_FillValue": -9999}
    wrapped, on_the_fill = packed_by_xarray(field, encoding, "int16").values[0]
    assert wrapped < 0
    assert on_the_fill == -9999
    assert_same(pack(field[:, 1:], encoding, "int16"), np.int16([[-9998]]))
    with pytest.raises(ValueError, match="needs a code outside"):
        pack(field, encoding, "int16")


@pytest.mark.parametrize("attribute", [np.float64, float])
def test_float64_attributes_encode_a_float32_field_in_float64(rng, attribute):
    field, encoding = field_and_encoding(rng, "float32", attribute, 101325.3, "int16")
    expected = packed_by_xarray(field.astype(float), encoding, "int16").values
    assert_same(pack(field, encoding, "int16"), expected)
    assert (packed_by_xarray(field, encoding, "int16").values != expected).any()
