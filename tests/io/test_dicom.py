import imagecodecs
import nibabel
import numpy as np
import pydicom
import pytest
from pydicom import encaps, uid
from samples import dataset, dicom, pictures_in, save_dicom, save_series

from pulseseg import io
from pulseseg.io._discover import find_sources
from pulseseg.io._read import read_picture

VOLUME = np.random.default_rng(0).integers(0, 4096, (6, 20, 30), np.uint16)


@pytest.mark.parametrize(("slope", "dtype"), [(1, np.int16), (0.5, float), (100, float)])
def test_rescaling_gives_true_intensities(tmp_path, slope, dtype):
    path = save_dicom(tmp_path / "a", dicom(VOLUME[0], RescaleSlope=slope, RescaleIntercept=-1024))
    picture = read_picture(path)
    np.testing.assert_array_equal(picture.intensities, VOLUME[0] * float(slope) - 1024)
    assert picture.pixels.dtype == dtype


@pytest.mark.parametrize(
    ("directions", "step"),
    [
        ((1, 0, 0, 0, 1, 0), (0, 0, 2.5)),
        ((0, 1, 0, 0, 0, -1), (-2.5, 0, 0)),
        ((1, 0, 0, 0, 0.8, 0.6), (0, 0, 3.125)),  # a tilted gantry
    ],
)
def test_a_series_is_ordered_and_placed_by_its_positions(tmp_path, directions, step):
    save_series(tmp_path, VOLUME, directions=directions, step=step)
    picture = read_picture(tmp_path)
    np.testing.assert_array_equal(picture.pixels, VOLUME)
    assert picture.spacing == (2.5, 0.5, 0.75)
    # The standard's equation C.7.6.2.1-1, for column 7 and row 4 of slice 2.
    across, down = np.reshape(directions, (2, 3))
    place = [10, 20, 30] + 2 * np.array(step) + 7 * 0.75 * across + 4 * 0.5 * down
    np.testing.assert_allclose((picture.geometry.affine @ [7, 4, 2, 1])[:3], place * [-1, -1, 1])


def test_a_missing_slice_is_not_closed_up(tmp_path):
    save_series(tmp_path, VOLUME)[2].unlink()
    with pytest.raises(ValueError, match=r"unevenly spaced.*`axes"):
        read_picture(tmp_path)
    np.testing.assert_array_equal(
        pictures_in(tmp_path, axes="ZYX")[0].pixels, np.delete(VOLUME, 2, 0)
    )


@pytest.mark.parametrize("share", [0, 0.1, 0.2, 0.9])
def test_a_damaged_last_slice_is_reported(tmp_path, share):
    last = save_series(tmp_path, VOLUME)[-1]
    last = last.rename(last.with_suffix(".dcm"))
    last.write_bytes(last.read_bytes()[: int(share * last.stat().st_size)])
    with pytest.raises(ValueError, match=r"damaged|2 images"):
        read_picture(tmp_path)


def test_repeated_positions_are_time_points(tmp_path):
    save_series(tmp_path, VOLUME)
    save_series(tmp_path, VOLUME // 2)
    frames = [picture.pixels for picture in pictures_in(tmp_path)]
    np.testing.assert_array_equal(frames, [VOLUME, VOLUME // 2])


def test_a_folder_is_sorted_into_its_images(tmp_path):
    save_series(tmp_path, VOLUME)
    save_series(tmp_path, VOLUME[:4], SeriesInstanceUID="1.2.4", SeriesNumber=4)
    save_series(tmp_path, VOLUME[:1], directions=(0, 1, 0, 0, 0, -1))  # a localiser
    for name in ("x-ray 1.dcm", "x-ray 2.dcm"):
        save_dicom(tmp_path / name, dicom(VOLUME[0]))
    report = dicom(VOLUME[0], SOPClassUID=uid.BasicTextSRStorage)
    del report.Rows, report.PixelData
    save_dicom(tmp_path / "report.dcm", report)
    found = find_sources([tmp_path])
    sizes = {source.name.name: len(source.files) for source in found.sources}
    assert sizes == {"series-3": 6, "series-4": 4, "IM10": 1, "x-ray 1.dcm": 1, "x-ray 2.dcm": 1}
    assert found.ignored == [tmp_path / "report.dcm"]


def test_an_enhanced_file_keeps_its_values_by_frame(tmp_path):
    shared = dataset(
        PlaneOrientationSequence=[dataset(ImageOrientationPatient=[1, 0, 0, 0, 1, 0])],
        PixelMeasuresSequence=[dataset(PixelSpacing=[0.5, 0.75])],
    )
    frames = [
        dataset(
            PlanePositionSequence=[dataset(ImagePositionPatient=[0, 0, -2 * depth])],
            PixelValueTransformationSequence=[dataset(RescaleSlope=1, RescaleIntercept=depth)],
        )
        for depth in range(6)
    ]
    made = dicom(
        VOLUME, SharedFunctionalGroupsSequence=[shared], PerFrameFunctionalGroupsSequence=frames
    )
    picture = read_picture(save_dicom(tmp_path / "a.dcm", made))
    np.testing.assert_array_equal(picture.pixels[::-1], VOLUME + np.arange(6).reshape(6, 1, 1))
    assert picture.spacing == (2, 0.5, 0.75)


def test_frames_without_positions(tmp_path):
    assert len(pictures_in(save_dicom(tmp_path / "a", dicom(VOLUME, FrameTime=40)))) == 6
    with pytest.raises(ValueError, match="`axes"):
        pictures_in(save_dicom(tmp_path / "a", dicom(VOLUME)))


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize(
    ("syntax", "encode"),
    [
        (uid.JPEGLosslessSV1, lambda plane: imagecodecs.ljpeg_encode(plane, bitspersample=16)),
        (uid.JPEGLSLossless, imagecodecs.jpegls_encode),
        (uid.RLELossless, None),
        (uid.DeflatedExplicitVRLittleEndian, None),
        (uid.ImplicitVRLittleEndian, None),
    ],
)
def test_transfer_syntaxes(tmp_path, syntax, encode, signed):
    plane = VOLUME[0].astype(np.int16) - 1024 if signed else VOLUME[0]
    made = dicom(plane)
    if encode:
        made.PixelData = encaps.encapsulate([bytes(encode(plane.view(np.uint16)))])
    elif syntax.is_compressed:
        made.compress(syntax)
    made.file_meta.TransferSyntaxUID = syntax
    np.testing.assert_array_equal(read_picture(save_dicom(tmp_path / "a", made)).pixels, plane)


def test_lossy_jpeg_of_12_bits(tmp_path):
    made = dicom(VOLUME[0])
    made.BitsStored, made.HighBit = 12, 11
    made.PixelData = encaps.encapsulate(
        [imagecodecs.jpeg8_encode(VOLUME[0], 100, bitspersample=12)]
    )
    made.file_meta.TransferSyntaxUID = uid.JPEGExtended12Bit
    picture = read_picture(save_dicom(tmp_path / "a", made))
    np.testing.assert_allclose(picture.pixels, VOLUME[0], atol=3)


@pytest.mark.parametrize(
    ("syntax", "encode"),
    [
        (uid.JPEG2000Lossless, lambda plane: imagecodecs.jpeg2k_encode(plane, codecformat="j2k")),
        (uid.JPEG2000Lossless, lambda plane: imagecodecs.jpeg2k_encode(plane, codecformat="jp2")),
        (uid.HTJ2KLossless, imagecodecs.htj2k_encode),
        (uid.HTJ2KLosslessRPCL, imagecodecs.htj2k_encode),
        (uid.HTJ2K, imagecodecs.htj2k_encode),
    ],
)
@pytest.mark.parametrize("plane", [VOLUME[0], VOLUME[0].astype(np.int16) - 1024, VOLUME[:3].T])
def test_jpeg_2000(tmp_path, syntax, encode, plane):
    plane = np.ascontiguousarray(plane)
    made = dicom(plane, "RGB" if plane.ndim == 3 else "MONOCHROME2")
    made.PixelData = encaps.encapsulate([bytes(encode(plane))])
    made.file_meta.TransferSyntaxUID = syntax
    if plane.ndim == 3:
        made.PhotometricInterpretation = "YBR_RCT"
    np.testing.assert_array_equal(read_picture(save_dicom(tmp_path / "a", made)).pixels, plane)


@pytest.mark.parametrize(
    ("tags", "padding"),
    [
        ([("PixelPaddingValue", "SS", -2000)], [-2000]),
        ([("PixelPaddingValue", "US", 2**16 - 2000)], [-2000]),
        ([("PixelPaddingValue", "SS", -9), ("PixelPaddingRangeLimit", "SS", -11)], [-9, -10, -11]),
    ],
)
def test_padding_is_outside_the_mask(tmp_path, tags, padding):
    stored = VOLUME.astype(np.int16)
    stored[..., :4] = np.resize(padding, 4)
    for depth, path in enumerate(save_series(tmp_path, stored, RescaleIntercept=-1024)):
        made = pydicom.dcmread(path)
        made.RescaleSlope = depth + 1
        for tag in tags:
            made.add_new(*tag)
        save_dicom(path, made)
    picture = read_picture(tmp_path)
    np.testing.assert_array_equal(picture.mask, stored >= 0)
    true = stored * np.arange(1, 7).reshape(6, 1, 1) - 1024
    np.testing.assert_array_equal(picture.pixels[picture.mask], true[picture.mask])


@pytest.mark.parametrize(("spacing", "depth"), [((2, 0.5, 0.5), 2), (None, 2.5)])
def test_a_series_with_a_gap_is_not_saved_with_its_slice_thickness(tmp_path, spacing, depth):
    save_series(tmp_path / "ct", VOLUME, SliceThickness=5)[2].unlink()
    picture = io.read(tmp_path / "ct", axes="ZYX", spacing=spacing)
    io.write(tmp_path / "a.nii", picture.pixels > 99, like=picture)
    saved, across = nibabel.load(tmp_path / "a.nii"), 0.5 if spacing else 0.75
    assert saved.header.get_zooms() == (across, 0.5, depth)
    expected = [[-across, 0, 0, -10], [0, -0.5, 0, -20], [0, 0, depth, 30], [0, 0, 0, 1]]
    np.testing.assert_allclose(saved.affine, expected)
    np.testing.assert_array_equal(
        io.read_labels(tmp_path / "a.nii", like=picture) > 0, picture.pixels > 99
    )


@pytest.mark.parametrize(("step", "has_qform"), [((0, 0, 3), False), ((0, -1.8, 2.4), True)])
def test_a_tilted_gantry_is_not_written_into_a_qform(tmp_path, step, has_qform):
    save_series(tmp_path / "ct", VOLUME, directions=(1, 0, 0, 0, 0.8, 0.6), step=step)
    picture = io.read(tmp_path / "ct")
    io.write(tmp_path / "a.nii", VOLUME, like=picture)
    saved = nibabel.load(tmp_path / "a.nii")
    qform, code = saved.get_qform(coded=True)
    assert bool(code) == has_qform
    for form in (saved.get_sform(), qform) if has_qform else [saved.get_sform()]:
        np.testing.assert_allclose(form, picture.geometry.affine, atol=1e-5)


PLACED = {
    "ImagePositionPatient": [1, 2, 30],
    "ImageOrientationPatient": [1, 0, 0, 0, 1, 0],
    "PixelSpacing": [2, 4],
}


@pytest.mark.parametrize("first", [0, 30])
def test_a_dose_grid_is_a_volume_in_grays(tmp_path, first):
    offsets = [first + 3 * depth for depth in range(6)]
    made = dicom(VOLUME, GridFrameOffsetVector=offsets, DoseGridScaling=0.001, **PLACED)
    picture = read_picture(save_dicom(tmp_path / "a", made))
    np.testing.assert_allclose(picture.pixels, VOLUME / 1000)
    assert picture.spacing == (3, 2, 4)
    np.testing.assert_allclose(picture.geometry.affine @ [0, 0, 5, 1], [-1, -2, 45, 1])


def test_frames_that_share_one_position_are_not_taken_for_a_film(tmp_path):
    with pytest.raises(ValueError, match="`axes"):
        pictures_in(save_dicom(tmp_path / "a", dicom(VOLUME, **PLACED)))
    made = dicom(VOLUME, SpacingBetweenSlices=-3, **PLACED)
    assert read_picture(save_dicom(tmp_path / "a", made)).spacing == (3, 2, 4)


@pytest.mark.parametrize(("second", "spacing"), [((4, 0.5), (0.3, 0.2)), ((3, 0.01), None)])
def test_ultrasound_is_calibrated_if_its_regions_agree(tmp_path, second, spacing):
    regions = [
        dataset(
            PhysicalUnitsXDirection=unit,
            PhysicalUnitsYDirection=3,
            PhysicalDeltaX=across,
            PhysicalDeltaY=0.03,
        )
        for unit, across in [(3, 0.02), second]
    ]
    made = dicom(VOLUME[0], SequenceOfUltrasoundRegions=regions)
    picture = read_picture(save_dicom(tmp_path / "a", made))
    assert (picture.spacing, picture.unit) == (spacing and pytest.approx(spacing), spacing and "mm")


def test_the_viewers_window_is_passed_on(tmp_path):
    made = dicom(VOLUME[0], Modality="CT", WindowCenter=[40, -600], WindowWidth=[400, 1500])
    native = read_picture(save_dicom(tmp_path / "a", made)).geometry.native
    assert native["dicom"] == {"modality": "CT", "window": (-160, 240)}


def test_a_mosaic_is_not_taken_for_one_slice(tmp_path):
    made = dicom(VOLUME[0], ImageType=["ORIGINAL", "PRIMARY", "M", "MOSAIC"])
    with pytest.raises(ValueError, match="mosaic"):
        read_picture(save_dicom(tmp_path / "a", made))
