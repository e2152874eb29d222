"""Stand-ins for microscopes' files: the least of each container that its reader accepts."""

import struct

import numpy as np


def _czi_segment(name, body):
    return struct.pack("<16sqq", name, len(body), len(body)) + body


def save_czi(path, scenes, names, metres):
    """Scenes of uint16 (channel, plane, row, column); `metres` is a voxel's side by axis."""
    channels = "".join(f'<Channel Id="Channel:{i}" Name="{n}"/>' for i, n in enumerate(names))
    scaling = "".join(
        f'<Distance Id="{a}"><Value>{m}</Value></Distance>' for a, m in metres.items()
    )
    xml = (
        f"<ImageDocument><Metadata><Information><Image><Dimensions><Channels>{channels}</Channels>"
        f"</Dimensions></Image></Information><Scaling><Items>{scaling}</Items></Scaling>"
        "</Metadata></ImageDocument>"
    ).encode()
    start = 32 + 512
    body, entries = _czi_segment(b"ZISRAWMETADATA", struct.pack("<ii248x", len(xml), 0) + xml), []
    for scene, channel, depth in np.ndindex(scenes.shape[:3]):
        plane = scenes[scene, channel, depth]
        spans = {"X": (500 * scene, plane.shape[1]), "Y": (0, plane.shape[0])}
        spans |= {"Z": (depth, 1), "C": (channel, 1), "S": (scene, 1)}
        entry = struct.pack("<2siqiiB5xi", b"DV", 1, start + len(body), 0, 0, 0, len(spans))
        for axis, (first, size) in spans.items():
            entry += struct.pack("<4siifi", axis.encode(), first, size, 0, size)
        entries.append(entry)
        head = (struct.pack("<iiq", 0, 0, plane.nbytes) + entry).ljust(256, b"\0")
        body += _czi_segment(b"ZISRAWSUBBLOCK", head + plane.tobytes())
    directory = struct.pack("<i124x", len(entries)) + b"".join(entries)
    header = struct.pack("<ii44xqq", 1, 0, start + len(body), start).ljust(512, b"\0")
    path.write_bytes(
        _czi_segment(b"ZISRAWFILE", header) + body + _czi_segment(b"ZISRAWDIRECTORY", directory)
    )


def save_lif(path, scenes, names, metres):
    """With the arguments of `save_czi`."""
    elements, blocks = "", b""
    for number, scene in enumerate(scenes):
        channels = "".join(
            '<ChannelDescription DataType="0" ChannelTag="0" Resolution="16" Min="0" Max="65535" '
            'NameOfMeasuredQuantity="" Unit="" LUTName="Gray" IsLUTInverted="0" BitInc="0" '
            f'BytesInc="{place * scene.strides[0]}"><ChannelProperty><Key>DyeName</Key>'
            f"<Value>Leica/{name}</Value></ChannelProperty></ChannelDescription>"
            for place, name in enumerate(names)
        )
        dimensions = "".join(
            f'<DimensionDescription DimID="{at}" NumberOfElements="{scene.shape[-at]}" Origin="0" '
            f'Length="{metres[axis] * (scene.shape[-at] - 1)}" Unit="m" BitInc="0" '
            f'BytesInc="{scene.strides[-at]}"/>'
            for at, axis in enumerate("XYZ", 1)
        )
        elements += (
            f'<Element Name="Series{number}"><Data><Image><ImageDescription><Channels>{channels}'
            f"</Channels><Dimensions>{dimensions}</Dimensions></ImageDescription></Image></Data>"
            f'<Memory Size="{scene.nbytes}" MemoryBlockID="M{number}"/></Element>'
        )
        blocks += struct.pack("<IIBQBI", 0x70, 18, 0x2A, scene.nbytes, 0x2A, 2)
        blocks += f"M{number}".encode("utf-16-le") + scene.tobytes()
    xml = (
        '<LMSDataContainerHeader Version="2"><Element Name="project">'
        f"<Children>{elements}</Children></Element></LMSDataContainerHeader>"
    )
    head = struct.pack("<IIBI", 0x70, 2 * len(xml) + 5, 0x2A, len(xml))
    path.write_bytes(head + xml.encode("utf-16-le") + blocks)


def _nd2_item(name, value):
    kind, code = {bool: (1, "?"), int: (2, "i"), float: (6, "d"), str: (8, ""), dict: (11, "")}[
        type(value)
    ]
    head = struct.pack("<BB", kind, len(name) + 1) + f"{name}\0".encode("utf-16-le")
    if isinstance(value, dict):
        items = b"".join(_nd2_item(*item) for item in value.items())
        length = len(head) + 12 + len(items)
        return head + struct.pack("<IQ", len(value), length) + items + bytes(8 * len(value))
    return head + (struct.pack("<" + code, value) if code else f"{value}\0".encode("utf-16-le"))


def save_nd2(path, scenes, names, metres, taken=None):
    """With the arguments of `save_czi`. An acquisition that was stopped has `taken` planes."""
    positions, channels, depth, height, width = scenes.shape
    planes = np.moveaxis(scenes, 1, -1).reshape(-1, height, width, channels)[:taken]
    attributes = {"uiWidth": width, "uiHeight": height, "uiWidthBytes": 2 * width * channels}
    attributes |= {"uiComp": channels, "uiBpcInMemory": 16, "uiBpcSignificant": 16}
    attributes["uiSequenceCount"] = len(planes)
    described = {
        f"a{i}": {"sDescription": name, "pFluorescentProbe": {"m_uiColor": 0}}
        for i, name in enumerate(names)
    }
    picture = {"bCalibrated": bool(metres["X"]), "dCalibration": 1e6 * metres["X"]}
    picture["sPicturePlanes"] = {"uiCount": channels, "sPlaneNew": described}
    stack = {"eType": 4, "uLoopPars": {"uiCount": depth, "dZStep": 1e6 * metres["Z"]}}
    points = {"Points": {f"p{i}": {"dPosX": float(i)} for i in range(positions)}}
    loops = {"eType": 2, "uLoopPars": points, "ppNextLevelEx": {"next": stack}}
    chunks = {
        b"ImageAttributesLV!": _nd2_item("SLxImageAttributes", attributes),
        b"ImageMetadataSeqLV|0!": _nd2_item("SLxPictureMetadata", picture),
        b"ImageMetadataLV!": _nd2_item("SLxExperiment", loops),
        **{b"ImageDataSeq|%d!" % i: bytes(8) + plane.tobytes() for i, plane in enumerate(planes)},
    }

    def chunk(name, data):
        return struct.pack("<IIQ", 0x0ABECEDA, len(name), len(data)) + name + data

    whole, table = chunk(b"ND2 FILE SIGNATURE CHUNK NAME01!", b"Ver3.0".ljust(64, b"\0")), b""
    for name, data in chunks.items():
        table += name + struct.pack("<QQ", len(whole), len(data))
        whole += chunk(name.ljust(4072, b"\0"), data)
    table += b"ND2 CHUNK MAP SIGNATURE 0000001!" + struct.pack("<Q", len(whole))
    path.write_bytes(whole + chunk(b"ND2 FILEMAP SIGNATURE NAME 0001!", table))
