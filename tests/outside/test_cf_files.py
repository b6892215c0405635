"""netCDF files with every combination of the CF attributes, against xarray and netCDF4."""

import itertools
import warnings

import numpy as np
import pytest

import armnn_py as ann
from helpers import assert_same, code_range

xarray = pytest.importorskip("xarray")
netCDF4 = pytest.importorskip("netCDF4")

NAMES = "scale_factor add_offset _FillValue missing_value valid_range valid_min valid_max _Unsigned"
COMBINATIONS = [names for n in range(9) for names in itertools.combinations(NAMES.split(), n)]
RANGE_NAMES = {"valid_range", "valid_min", "valid_max"}


def make_variable(names, dtype, real):
    """The stored codes and their attributes. The codes include each special one's neighbours."""
    is_unsigned = "_Unsigned" in names or dtype.startswith("u")
    meant_dtype = f"{'u' if is_unsigned else 'i'}{np.dtype(dtype).itemsize}"
    low, high = code_range(meant_dtype)

    def to_stored(codes):
        return np.array(codes, meant_dtype).view(dtype)[()]

    attributes = {
        "scale_factor": real(0.37),
        "add_offset": real(273.15),
        "_FillValue": to_stored(high - 30),
        "missing_value": to_stored([low + 40, high - 50]),
        "valid_range": to_stored([low + 10, high - 10]),
        "valid_min": to_stored(low + 20),
        "valid_max": to_stored(high - 20),
        "_Unsigned": "true",
    }
    codes = to_stored([*range(low + 5, low + 60), 0, 1, *range(high - 60, high - 5)])
    return codes, {name: attributes[name] for name in names}


def write_variable(file, name, codes, attributes):
    if "x" not in file.dimensions:
        file.createDimension("x", codes.size)
    others = dict(attributes)
    variable = file.createVariable(
        name, codes.dtype, "x", fill_value=others.pop("_FillValue", False)
    )
    variable.set_auto_maskandscale(False)
    variable.setncatts(others)
    variable[:] = codes


def read_with_xarray(path, **options):
    with warnings.catch_warnings(action="ignore", category=xarray.SerializationWarning):
        return xarray.load_dataset(path, **options)


def read_with_netcdf4(variable):
    variable.set_auto_maskandscale(True)
    return np.ma.filled(variable[:].astype(float), np.nan)


@pytest.mark.parametrize("real", [np.float32, np.float64])
@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint16", "int32", "uint32"])
def test_every_combination_of_attributes(tmp_path, dtype, real):
    path = tmp_path / "all.nc"
    with netCDF4.Dataset(path, "w", format="NETCDF3_64BIT_DATA") as file:
        for index, names in enumerate(COMBINATIONS):
            write_variable(file, f"v{index}", *make_variable(names, dtype, real))
    stored, decoded = read_with_xarray(path, mask_and_scale=False), read_with_xarray(path)
    with netCDF4.Dataset(path) as file:
        for index, names in enumerate(COMBINATIONS):
            print(names)
            variable = file[f"v{index}"]
            variable.set_auto_maskandscale(False)
            codes, attributes = variable[:], vars(variable)
            actual = ann.dequantize_cf(codes, attributes)
            assert_same(
                ann.dequantize_cf(stored[variable.name], stored[variable.name].attrs), actual
            )

            # netCDF4 decides which codes are missing.
            expected = read_with_netcdf4(variable)
            is_valid = ~np.isnan(expected)
            assert_same(np.isnan(actual), ~is_valid)
            np.testing.assert_allclose(
                actual, expected, rtol=2e-7, atol=1e-4 * (real is np.float32)
            )

            # xarray decides the type and the bits. It ignores the valid range.
            expected = decoded[variable.name].values
            is_only_range_masked = expected.dtype.kind != "f" and RANGE_NAMES & set(names)
            assert is_only_range_masked or actual.dtype == expected.dtype
            # It also compares 32-bit codes with the fills after it has rounded them to float32.
            is_compared = is_valid & ~(
                np.isnan(expected) & (codes.itemsize == expected.itemsize == 4)
            )
            assert_same(actual[is_compared], expected[is_compared].astype(actual.dtype))

            if codes.itemsize < 4 or actual.dtype != np.float32:  # which has too few digits
                encoded = ann.quantize_cf(actual[is_valid], dtype, attributes=attributes)
                assert_same(encoded.codes, codes[is_valid])


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint16", "int32", "uint32"])
def test_both_libraries_read_our_files(rng, tmp_path, dtype):
    field = rng.normal(101325, 900, 500).astype(np.float32)
    field[::7] = np.nan
    codes, attributes = ann.quantize_cf(field, dtype)
    xarray.DataArray(codes, name="field", attrs=attributes).to_netcdf(tmp_path / "field.nc")
    expected = ann.dequantize_cf(codes, attributes)
    assert_same(read_with_xarray(tmp_path / "field.nc")["field"].values, expected)
    with netCDF4.Dataset(tmp_path / "field.nc") as file:
        assert_same(read_with_netcdf4(file["field"]), expected)


@pytest.mark.parametrize(
    ("codes", "attributes", "from_xarray", "from_netcdf4", "ours"),
    [
        (np.int16([1, 9]), {"valid_max": np.int16(5)}, [1, 9], [1, np.nan], "netCDF4"),
        (np.int16([1, -32767]), {}, [1, -32767], [1, np.nan], "xarray"),
        (np.uint8([1, 255]), {"_Unsigned": "false"}, [1, -1], [1, 255], "xarray"),
        (np.int8([1, -1]), {"_Unsigned": "True"}, [1, -1], [1, 255], "netCDF4"),
        (
            np.int8([1, -1]),
            {"_Unsigned": "true", "missing_value": np.int8(-1)},
            [1, 255],
            [1, np.nan],
            "netCDF4",
        ),
    ],
    ids=["valid range", "default fill", "signed", "capital letter", "unsigned missing_value"],
)
def test_where_the_libraries_disagree(tmp_path, codes, attributes, from_xarray, from_netcdf4, ours):
    path = tmp_path / "case.nc"
    with netCDF4.Dataset(path, "w") as file:
        write_variable(file, "v", codes, attributes)
    np.testing.assert_array_equal(read_with_xarray(path)["v"], from_xarray)
    with netCDF4.Dataset(path) as file:
        np.testing.assert_array_equal(read_with_netcdf4(file["v"]), from_netcdf4)
    expected = from_xarray if ours == "xarray" else from_netcdf4
    np.testing.assert_array_equal(ann.dequantize_cf(codes, attributes), expected)
