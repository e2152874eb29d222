"""Decode a DICOM frame. The kinds of JPEG that Pillow lacks or narrows go to imagecodecs."""

from functools import cache
from typing import Any

import imagecodecs
import numpy as np
from pydicom import uid
from pydicom.pixels import as_pixel_options, get_decoder
from pydicom.pixels.decoders.base import Decoder

_DECODERS = {
    **dict.fromkeys([uid.JPEGExtended12Bit, uid.JPEGLossless, uid.JPEGLosslessSV1], "jpeg_decode"),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "jpegls_decode"),
    **dict.fromkeys(uid.JPEG2000TransferSyntaxes, "jpeg2k_decode"),
}


def is_available(syntax: str) -> bool:
    """With `decode_frame`, what pydicom asks of a plugin."""
    return syntax in _DECODERS


def decode_frame(encoded: bytes, runner: Any) -> bytes:
    frame = getattr(imagecodecs, _DECODERS[runner.transfer_syntax])(encoded)
    runner.set_option("planar_configuration", 0)
    is_lossy = runner.transfer_syntax == uid.JPEGExtended12Bit
    if frame.ndim == 3 and (
        is_lossy or runner.photometric_interpretation in ("YBR_ICT", "YBR_RCT")
    ):
        runner.set_option("photometric_interpretation", "RGB")  # the codec has converted it
    return frame.astype(f"<u{runner.bits_allocated // 8}").tobytes()


@cache
def _decoder(syntax: uid.UID) -> Decoder:
    if syntax not in _DECODERS:
        return get_decoder(syntax)
    decoder = Decoder(syntax)  # our own, so that pydicom stays as it is for other callers
    decoder.add_plugin("imagecodecs", (__name__, "decode_frame"))
    return decoder


def stored_values(dataset: Any, frame: int) -> np.ndarray:
    decoder = _decoder(dataset.file_meta.TransferSyntaxUID)
    return decoder.as_array(dataset, index=frame, **as_pixel_options(dataset))[0]
