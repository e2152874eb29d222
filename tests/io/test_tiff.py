"""A TIFF's axes and pixel sizes come from its metadata."""

import numpy as np
import pytest
import tifffile
from PIL import Image
from samples import pictures_in

from pulseseg.io._read import read_picture

TZCYX = np.random.default_rng(0).integers(0, 255, (2, 3, 4, 20, 30), np.uint8)
THREE = TZCYX[0, :, 0]


def pixels_in(path, **reading):
    return [picture.pixels for picture in pictures_in(path, **reading)]


@pytest.mark.parametrize(
    ("axes", "options"),
    [
        ("TZCYX", {"imagej": True}),
        ("TZCYX", {"imagej": True, "truncate": True, "byteorder": ">"}),
        ("TZCYX", {"imagej": True, "compression": "zlib"}),
        ("TZCYX", {"ome": True}),
        ("CZTYX", {"ome": True, "compression": "lzw"}),
        ("ZCTYX", {}),
    ],
)
def test_hyperstacks(tmp_path, axes, options):
    path, stored = tmp_path / "a.tif", np.einsum(f"TZCYX->{axes}", TZCYX)
    tifffile.imwrite(path, stored, photometric="minisblack", metadata={"axes": axes}, **options)
    np.testing.assert_array_equal(pixels_in(path, channel="2"), TZCYX[:, :, 2])
    with pytest.raises(ValueError, match=r"4 channels.*`channel` 0 to 3"):
        pictures_in(path)
    with pytest.raises(ValueError, match="no channel '4'"):
        pictures_in(path, channel="4")


@pytest.mark.parametrize("kind", ["imagej", "ome"])
def test_three_slices_are_not_rgb(tmp_path, kind):
    path = tmp_path / "a.tif"
    tifffile.imwrite(
        path, THREE, photometric="minisblack", metadata={"axes": "ZYX"}, **{kind: True}
    )
    picture = read_picture(path)
    assert (picture.shape, picture.channel_axis) == ((3, 20, 30), None)
    assert len(pictures_in(path, axes="TYX")) == 3


def test_channels_by_name(tmp_path):
    path, names = tmp_path / "a.ome.tif", ["GFP", "DAPI", "Cy5"]
    metadata = {"axes": "CYX", "Channel": {"Name": names}}
    tifffile.imwrite(path, THREE, photometric="minisblack", metadata=metadata)
    np.testing.assert_array_equal(pixels_in(path, channel="dapi"), [THREE[1]])
    with pytest.raises(ValueError, match=r"0 \(GFP\), 1 \(DAPI\), 2 \(Cy5\)"):
        read_picture(path)


def test_unnamed_samples_are_channels(tmp_path):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, THREE.T, photometric="minisblack", planarconfig="contig", metadata=None)
    np.testing.assert_array_equal(pixels_in(path, channel="1"), [THREE[1].T])


def save_pages(path, pages, **options):
    first, *rest = map(Image.fromarray, pages)
    first.save(path, save_all=True, append_images=rest, **options)


def append_pages(path, pages):
    for page in pages:
        tifffile.imwrite(path, page, append=True)


@pytest.mark.parametrize(
    "save",
    [
        save_pages,
        append_pages,
        lambda path, pages: tifffile.imwrite(path, pages, photometric="minisblack"),
    ],
)
def test_a_stack_without_metadata_needs_axes(tmp_path, save):
    save(path := tmp_path / "a.tif", THREE)
    with pytest.raises(ValueError, match='axes="ZYX"` for a volume, TYX for pages'):
        pictures_in(path)
    np.testing.assert_array_equal(pixels_in(path, axes="ZYX"), [THREE])
    np.testing.assert_array_equal(pixels_in(path, axes="TYX"), THREE)
    np.testing.assert_array_equal(pixels_in(path, axes="CYX", channel="2"), THREE[2:])


def test_axes_overrule_a_volume_that_was_saved_as_rgb(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", THREE, photometric="rgb", planarconfig="separate")
    np.testing.assert_array_equal(pixels_in(tmp_path / "a.tif", axes="ZYX"), [THREE])


def test_planar_colour_pages_keep_their_colour(tmp_path):
    path, pages = tmp_path / "a.tif", TZCYX[:, :, 0]
    tifffile.imwrite(path, pages, photometric="rgb", planarconfig="separate", metadata=None)
    np.testing.assert_array_equal(pixels_in(path, axes="TYX"), np.moveaxis(pages, 1, -1))


@pytest.mark.parametrize("axes", ["ZYX", "TYX"])
def test_axes_leave_a_plain_colour_picture_alone(tmp_path, axes):
    tifffile.imwrite(tmp_path / "a.tif", THREE.T, photometric="rgb")
    np.testing.assert_array_equal(pixels_in(tmp_path / "a.tif", axes=axes), [THREE.T])


@pytest.mark.parametrize(
    ("pages", "options"),
    [
        (THREE, {"dpi": (300, 300)}),
        (THREE, {"tiffinfo": {297: (0, 3)}}),
        ([THREE[0], THREE[1].T, THREE[2]], {}),
    ],
)
def test_a_scanned_document_is_read_by_the_page(tmp_path, pages, options):
    save_pages(tmp_path / "a.tif", pages, **options)
    for ours, page in zip(pixels_in(tmp_path / "a.tif"), pages, strict=True):
        np.testing.assert_array_equal(ours, page)


def test_previews_and_pyramid_levels_are_no_pages(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(THREE[0], metadata=None)
        file.write(THREE[0, ::2, ::2], metadata=None, subfiletype=1)
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as file:
        file.write(THREE[0], subifds=1)
        file.write(THREE[0, ::2, ::2], subfiletype=1)
    for name in ("a.tif", "a.ome.tif"):
        np.testing.assert_array_equal(pixels_in(tmp_path / name), THREE[:1])


def test_positions_keep_their_own_pixel_sizes(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as file:
        for side in (1, 2):
            file.write(THREE[side], metadata={"PhysicalSizeX": side, "PhysicalSizeY": side})
    assert [each.spacing for each in pictures_in(tmp_path / "a.ome.tif")] == [(1, 1), (2, 2)]


def test_a_file_of_an_ome_set_stands_for_its_own_planes(tmp_path):
    planes = "".join(
        f'<TiffData FirstT="{time}" FirstZ="{depth}" IFD="{depth}" PlaneCount="1">'
        f'<UUID FileName="t{time}.ome.tif">urn:uuid:{time}</UUID></TiffData>'
        for time in range(2)
        for depth in range(3)
    )
    for time in range(2):
        description = (
            '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" '
            f'UUID="urn:uuid:{time}"><Image ID="Image:0"><Pixels DimensionOrder="XYZCT" '
            'Type="uint8" SizeX="30" SizeY="20" SizeZ="3" SizeC="1" SizeT="2" PhysicalSizeX="1" '
            f'PhysicalSizeY="1" PhysicalSizeZ="4">{planes}</Pixels></Image></OME>'
        )
        tifffile.imwrite(
            tmp_path / f"t{time}.ome.tif",
            TZCYX[time, :, 0],
            photometric="minisblack",
            description=description,
            metadata=None,
        )
    for time in range(2):
        picture = read_picture(tmp_path / f"t{time}.ome.tif")
        np.testing.assert_array_equal(picture.pixels, TZCYX[time, :, 0])
        assert picture.spacing == (4, 1, 1)


@pytest.mark.parametrize("options", [{"imagej": True}, {"ome": True}, {}])
@pytest.mark.parametrize("compression", [None, "zlib"])
def test_a_stack_that_is_cut_short_never_loses_slices_silently(tmp_path, options, compression):
    path, volume = tmp_path / "a.tif", TZCYX.reshape(-1, 20, 30)[:6]
    metadata = {"axes": "ZYX"} if options else None
    tifffile.imwrite(path, volume, compression=compression, metadata=metadata, **options)
    whole = path.read_bytes()
    for length in range(5, len(whole), 97):
        path.write_bytes(whole[:length])
        try:
            (ours,) = pixels_in(path, axes="ZYX")
        except ValueError:
            continue
        np.testing.assert_array_equal(ours, volume)


OME_SIZES = {"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.5}


@pytest.mark.parametrize(
    ("options", "metadata", "spacing", "unit"),
    [
        (
            {"imagej": True, "resolution": (4, 2)},
            {"unit": "micron", "spacing": 3},
            (3, 0.5, 0.25),
            "um",
        ),
        ({"imagej": True, "resolution": (4, 2)}, {"unit": "\\u00B5m"}, (1, 0.5, 0.25), "um"),
        ({"imagej": True}, {"unit": "nm", "zunit": "um", "spacing": 0.2}, (200, 1, 1), "nm"),
        ({"imagej": True}, {"spacing": 3}, (3, 1, 1), None),
        ({"imagej": True}, {}, None, None),
        ({"imagej": True, "resolution": (72, 72)}, {"unit": "inch"}, None, None),
        ({"ome": True}, OME_SIZES | {"PhysicalSizeZ": 2}, (2, 0.5, 0.25), "um"),
        (
            {"ome": True},
            OME_SIZES | {"PhysicalSizeZ": 300, "PhysicalSizeZUnit": "nm"},
            (0.3, 0.5, 0.25),
            "um",
        ),
        ({"ome": True}, OME_SIZES, None, "um"),
    ],
)
def test_a_volumes_calibration(tmp_path, options, metadata, spacing, unit):
    path, metadata = tmp_path / "a.tif", {"axes": "ZYX", **metadata}
    tifffile.imwrite(path, THREE, photometric="minisblack", metadata=metadata, **options)
    picture = read_picture(path)
    assert (picture.spacing, picture.geometry.unit) == (spacing and pytest.approx(spacing), unit)


@pytest.mark.parametrize(
    ("resolution", "unit", "spacing"),
    [
        ((20_000, 10_000), "centimeter", (1e-4, 5e-5)),
        ((50_800, 50_800), "inch", (0.5, 0.5)),
        ((300, 300), "inch", None),
        ((28.35, 28.35), "centimeter", None),
        ((1, 1), "none", None),
        ((118.11, 118.11), "centimeter", None),
        ((0.01, 0.01), "centimeter", None),
        ((1, 1), "centimeter", None),
    ],
)
def test_a_size_for_printing_is_no_calibration(tmp_path, resolution, unit, spacing):
    tifffile.imwrite(tmp_path / "a.tif", THREE[0], resolution=resolution, resolutionunit=unit)
    assert read_picture(tmp_path / "a.tif").spacing == (spacing and pytest.approx(spacing))


def test_pixel_sides_turn_with_the_picture(tmp_path):
    path, sideways = tmp_path / "a.tif", [(274, "H", 1, 6)]
    tifffile.imwrite(path, THREE[0], resolution=(2, 4), resolutionunit=3, extratags=sideways)
    assert read_picture(path).spacing == (0.5, 0.25)


def test_another_colour_space_is_named(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", THREE.T, photometric="cielab")
    with pytest.raises(ValueError, match="CIELAB"):
        read_picture(tmp_path / "a.tif")


@pytest.mark.parametrize(
    ("volume", "options"),
    [(THREE, {"software": "InsightToolkit", "dpi": (254, 254)}), (THREE.astype(np.uint16), {})],
)
def test_numbered_slices_are_not_taken_for_a_document(tmp_path, volume, options):
    save_pages(tmp_path / "a.tif", volume, tiffinfo={254: 2, 297: (0, 3)}, **options)
    with pytest.raises(ValueError, match="for a volume"):
        pictures_in(tmp_path / "a.tif")
    np.testing.assert_array_equal(pixels_in(tmp_path / "a.tif", axes="ZYX"), [volume])


LEVELS = np.arange(256)
HILO = np.column_stack([[0, 0, 255], *np.stack([LEVELS] * 3, 1)[1:-1], [255, 0, 0]])
BANDS = np.random.default_rng(0).integers(256, size=(3, 16)).repeat(16, 1)


@pytest.mark.parametrize("table", [HILO, BANDS])
def test_a_lookup_table_is_for_display(tmp_path, table):
    tifffile.imwrite(tmp_path / "a.tif", THREE[0], imagej=True, colormap=257 * table.astype("u2"))
    np.testing.assert_array_equal(pixels_in(tmp_path / "a.tif"), THREE[:1])


def test_indexed_colour_with_few_colours_keeps_them(tmp_path):
    table = np.pad(BANDS[:, ::16], [(0, 0), (0, 240)]).astype("u2")
    tifffile.imwrite(tmp_path / "a.tif", THREE[0] % 16, imagej=True, colormap=257 * table)
    np.testing.assert_array_equal(pixels_in(tmp_path / "a.tif"), [table.T[THREE[0] % 16]])


def test_aperios_microns_per_pixel(tmp_path):
    description = "Aperio Image Library v12\n30x20 (16x16) RGB|AppMag = 20|MPP = 0.4990"
    options = {"description": description, "metadata": None, "tile": (16, 16)}
    tifffile.imwrite(tmp_path / "a.svs", THREE.T, **options)
    picture = read_picture(tmp_path / "a.svs")
    assert (picture.spacing, picture.unit) == ((0.499, 0.499), "um")


@pytest.mark.parametrize("marks", [{}, {"subfiletype": 1}])
@pytest.mark.parametrize("metadata", [None, {}])
def test_subifds_are_no_pictures(tmp_path, metadata, marks):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(THREE[0], subifds=2, metadata=metadata)
        for step in (2, 7):
            file.write(THREE[0, ::step, ::step], metadata=metadata, **marks)
    np.testing.assert_array_equal(pixels_in(tmp_path / "a.tif"), THREE[:1])


def test_a_picture_under_its_preview_is_found(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(THREE[0, ::4, ::4], subifds=1, subfiletype=1, metadata=None)
        file.write(THREE[0], metadata=None)
    np.testing.assert_array_equal(pixels_in(tmp_path / "a.tif"), THREE[:1])


@pytest.mark.parametrize("kind", [{"ome": True}, {"imagej": True}])
def test_time_read_as_depth_has_no_known_depth(tmp_path, kind):
    sizes = {"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.25, "PhysicalSizeZ": 1}
    metadata = {"axes": "TYX"} | (sizes if "ome" in kind else {"unit": "um"})
    options = {"resolution": (4, 4), "photometric": "minisblack", "metadata": metadata}
    tifffile.imwrite(tmp_path / "a.tif", THREE, **options, **kind)
    assert pictures_in(tmp_path / "a.tif")[0].spacing == (0.25, 0.25)
    assert pictures_in(tmp_path / "a.tif", axes="ZYX")[0].spacing is None


def test_a_side_stays_with_its_axis(tmp_path):
    metadata = {"axes": "ZYX", "PhysicalSizeZ": 2, **OME_SIZES}
    tifffile.imwrite(tmp_path / "a.ome.tif", THREE, photometric="minisblack", metadata=metadata)
    (picture,) = pictures_in(tmp_path / "a.ome.tif", axes="XYZ")
    assert (picture.shape, picture.spacing) == ((30, 20, 3), (0.25, 0.5, 2))


@pytest.mark.parametrize(
    ("label", "name"), [(THREE.T[:9], "Image1"), (THREE[0, :9], "label image")]
)
def test_the_photograph_of_a_slides_label_is_left_out(tmp_path, label, name):
    metadata = {"axes": "CYX", "Channel": {"Name": ["GFP", "DAPI", "Cy5"]}}
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as file:
        file.write(THREE, photometric="minisblack", metadata=metadata)
        file.write(label, metadata={"Name": name})
    np.testing.assert_array_equal(pixels_in(tmp_path / "a.ome.tif", channel="DAPI"), THREE[1:2])


@pytest.mark.parametrize("fill", ["-9999", "nan", "-3.4028234663852886e+38"])
def test_a_maps_missing_data_is_outside_the_mask(tmp_path, fill):
    values = np.where(THREE[0] > 9, THREE[0], np.float32(fill))
    tifffile.imwrite(tmp_path / "a.tif", values, extratags=[(42113, "s", 0, fill)])
    np.testing.assert_array_equal(read_picture(tmp_path / "a.tif").mask, THREE[0] > 9)
