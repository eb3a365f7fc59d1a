"""Writes the small images in files/, and in expected.tsv what transformers' load_image makes of each.

Needs Pillow 13.0.0, transformers 5.27.1 and NumPy.
"""

import struct
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, PngImagePlugin
from transformers.image_utils import load_image

FILES = Path(__file__).parent / "files"
WIDTH, HEIGHT = 70, 5  # Longer than a strip of the quarter turn, and no multiple of a JPEG block.
XMP = '<rdf:Description tiff:Orientation="8"/>'


def noise(mode: str) -> Image.Image:
    return Image.frombytes(mode, (WIDTH, HEIGHT), np.random.default_rng(1).bytes(WIDTH * HEIGHT * 4))


def exif(orientation: int) -> bytes:
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags.tobytes()


def text(key: str, value: str) -> PngImagePlugin.PngInfo:
    info = PngImagePlugin.PngInfo()
    info.add_text(key, value, zip=True)
    return info


def save(name: str, image: Image.Image, **options: Any) -> None:
    image.save(FILES / name, **options)


def save_with_late_exif(name: str) -> None:
    save(name, noise("L"))
    png = (FILES / name).read_bytes()
    body = b"eXIf" + exif(6)[6:]
    chunk = struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))
    (FILES / name).write_bytes(png[:-12] + chunk + png[-12:])


def main() -> None:
    FILES.mkdir(exist_ok=True)
    rgb, gray = noise("RGB"), noise("L")
    save("rgb.png", rgb)
    save("rgba.png", noise("RGBA"))
    save("palette.png", rgb.quantize(16), transparency=3)
    save("gray.png", gray)
    save("gray-1-bit.png", noise("1"))
    save("gray-alpha.png", noise("LA"))
    save("gray-16-bit.png", Image.fromarray(np.asarray(gray).astype(np.uint16) * 2))
    for orientation in range(2, 10):
        save(f"exif-{orientation}.png", rgb, exif=exif(orientation))
    save_with_late_exif("gray-exif-after-pixels.png")
    profile = f"\nexif\n{len(exif(6))}\n{exif(6).hex()}\n"
    save("gray-exif-as-text.png", gray, pnginfo=text("Raw profile type exif", profile))
    save("gray-xmp.png", gray, pnginfo=text("XML:com.adobe.xmp", XMP))
    save("rgb.jpg", rgb)
    save("progressive-422.jpg", rgb, progressive=True, subsampling=1)
    save("cmyk.jpg", noise("CMYK"))
    save("gray.jpg", gray)
    save("gray-xmp.jpg", gray, xmp=XMP.encode())
    save("exif-6.jpg", rgb, exif=exif(6))
    save("exif-1-wins-over-xmp.jpg", rgb, exif=exif(1), xmp=XMP.encode())
    save("jpeg-named.png", rgb, format="JPEG")

    rows = ["file\twidth\theight\trgb_crc32\n"]
    for path in sorted(FILES.iterdir()):
        image = load_image(str(path))
        rows.append(f"{path.name}\t{image.width}\t{image.height}\t{zlib.crc32(image.tobytes())}\n")
    (FILES.parent / "expected.tsv").write_text("".join(rows))


if __name__ == "__main__":
    main()
