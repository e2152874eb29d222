"""A PDF of bilevel pages. Each goes to disk as it comes, where PDF libraries hold them all."""

from pathlib import Path

from pulseseg.io._formats.fax import group4
from pulseseg.io._header import Contents

_USUAL_DPI = (300.0, 300.0)  # for a picture that states none
_CATALOG, _PAGES, _INFO, _FIRST_PAGE = range(1, 5)  # object numbers; a page takes three


def write(path: Path, contents: Contents) -> None:
    layouts = [layout for layout in contents.layouts for _ in range(layout.frames)]
    pages = range(_FIRST_PAGE, _FIRST_PAGE + 3 * len(layouts), 3)
    offsets = []

    def add(entries: str, stream: bytes | None = None) -> None:
        offsets.append(file.tell())
        length = "" if stream is None else f" /Length {len(stream)}"
        file.write(f"{len(offsets)} 0 obj\n<< {entries}{length} >>\n".encode())
        if stream is not None:
            file.writelines([b"stream\n", stream, b"\nendstream\n"])
        file.write(b"endobj\n")

    with path.open("wb") as file:
        file.write(b"%PDF-1.4\n%\xe2\xe3\xcf\xd3\n")
        add(f"/Type /Catalog /Pages {_PAGES} 0 R")
        add(f"/Type /Pages /Count {len(pages)} /Kids [{' '.join(f'{n} 0 R' for n in pages)}]")
        add(f"/Producer <FEFF{contents.software.encode('utf-16-be').hex()}>")
        for number, layout, ink in zip(pages, layouts, contents.frames, strict=True):
            rows, columns = layout.shape
            across, down = layout.geometry.print_dpi() or _USUAL_DPI
            width, height = f"{72 * columns / across:.4f}", f"{72 * rows / down:.4f}"
            add(
                f"/Type /Page /Parent {_PAGES} 0 R /MediaBox [0 0 {width} {height}] "
                f"/Contents {number + 1} 0 R /Resources << /XObject << /Ink {number + 2} 0 R >> >>"
            )
            add("", f"{width} 0 0 {height} 0 0 cm /Ink Do".encode())
            add(
                f"/Type /XObject /Subtype /Image /Width {columns} /Height {rows} "
                "/ColorSpace /DeviceGray /BitsPerComponent 1 /Filter /CCITTFaxDecode "
                f"/DecodeParms << /K -1 /Columns {columns} /Rows {rows} >>",
                group4(ink),
            )
        table, size = file.tell(), len(offsets) + 1
        file.write(f"xref\n0 {size}\n0000000000 65535 f \n".encode())
        file.writelines(b"%010d 00000 n \n" % offset for offset in offsets)
        trailer = f"<< /Size {size} /Root {_CATALOG} 0 R /Info {_INFO} 0 R >>"
        file.write(f"trailer\n{trailer}\nstartxref\n{table}\n%%EOF\n".encode())
