"""A pydicom plugin for the kinds of JPEG that hospitals use and Pillow lacks, on imagecodecs."""

from typing import Any

import imagecodecs
from pydicom import uid
from pydicom.pixels import get_decoder

_DECODERS = {
    uid.JPEGExtended12Bit: "jpeg_decode",
    uid.JPEGLossless: "jpeg_decode",
    uid.JPEGLosslessSV1: "jpeg_decode",
    uid.JPEGLSLossless: "jpegls_decode",
    uid.JPEGLSNearLossless: "jpegls_decode",
}


def is_available(syntax: str) -> bool:
    return syntax in _DECODERS


def decode_frame(encoded: bytes, runner: Any) -> bytes:
    frame = getattr(imagecodecs, _DECODERS[runner.transfer_syntax])(encoded)
    runner.set_option("planar_configuration", 0)
    return frame.astype(f"<u{runner.bits_allocated // 8}").tobytes()


def register() -> None:
    for syntax in _DECODERS:
        get_decoder(syntax).add_plugin("pulseseg", (__name__, "decode_frame"))
