"""Writes the small images in files/, and in expected.tsv what transformers' load_image makes of each.

A further page of a TIFF is what load_image makes of that frame. The last column is for the options that blend onto
white and scale 16-bit gray, and follows their formulas from Pillow's samples.

Needs Pillow 13.0.0, transformers 5.27.1 and NumPy.
"""

import io
import struct
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps, PngImagePlugin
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


def png_chunk(body: bytes) -> bytes:
    return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))


def save_with_late_exif(name: str) -> None:
    save(name, noise("L"))
    png = (FILES / name).read_bytes()
    (FILES / name).write_bytes(png[:-12] + png_chunk(b"eXIf" + exif(6)[6:]) + png[-12:])


def save_paeth(name: str) -> None:
    """Filtered bytes that are zero but for a few, as on a page: after some the rows repeat, after others they don't."""
    lines = np.zeros((HEIGHT, 1 + 3 * WIDTH), np.uint8)
    lines[0] = np.asarray(noise("L"))[:4].ravel()[: lines.shape[1]]
    lines[:, 0] = 4
    lines[1, 47], lines[2, 100], lines[4, 200] = 90, 7, 200
    header = struct.pack(">IIBBBBB", WIDTH, HEIGHT, 8, 2, 0, 0, 0)
    bodies = b"IHDR" + header, b"IDAT" + zlib.compress(lines.tobytes()), b"IEND"
    (FILES / name).write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(map(png_chunk, bodies)))


def save_tiled_planes(name: str) -> None:
    """Pillow writes neither tiles nor planes. This is one row of five 16x16 tiles for each of red, green and blue."""
    padded = np.zeros((16, 80, 3), np.uint8)
    padded[:HEIGHT, :WIDTH] = np.asarray(noise("RGB"))
    tiles = padded.reshape(16, 5, 16, 3).transpose(3, 1, 0, 2).reshape(15, 256)
    blocks = [zlib.compress(tile.tobytes()) for tile in tiles]
    lengths = [len(block) for block in blocks]
    tables = struct.pack("<30I", *(128 + sum(lengths[:i]) for i in range(15)), *lengths)
    tags = {256: WIDTH, 257: HEIGHT, 258: 8, 259: 8, 262: 2, 277: 3, 284: 2, 322: 16, 323: 16}
    entries = [struct.pack("<HHII", tag, 3, 1, value) for tag, value in tags.items()]
    entries += [struct.pack("<HHII", 324, 4, 15, 8), struct.pack("<HHII", 325, 4, 15, 68)]
    body = tables + b"".join(blocks)
    directory = struct.pack("<H", len(entries)) + b"".join(entries) + bytes(4)
    (FILES / name).write_bytes(b"II*\0" + struct.pack("<I", 8 + len(body)) + body + directory)


def save_run_lengths(name: str) -> None:
    """Each row has a run, an odd number of literal pixels, and an early end."""
    rows = b"".join(bytes([40, 0x12 + y, 0, 5, 0x34, 0x56, 0x70, 0, 0, 0]) for y in range(HEIGHT)) + b"\0\1"
    palette = noise("RGBA").tobytes()[:64]
    info = struct.pack("<IiiHHIIiiII", 40, WIDTH, HEIGHT, 1, 4, 2, len(rows), 0, 0, 16, 0)
    (FILES / name).write_bytes(b"BM" + struct.pack("<III", 118 + len(rows), 0, 118) + info + palette + rows)


def save_other_formats(rgb: Image.Image, gray: Image.Image) -> None:
    gray16 = Image.fromarray(np.asarray(gray).astype(np.uint16) * 3)
    save("lossy-exif-6.webp", rgb, exif=exif(6))
    save("alpha.webp", noise("RGBA"), lossless=True, exact=True)
    save("animated.webp", rgb, save_all=True, append_images=[gray])
    save("gray-fax.tif", noise("1"), compression="group4")
    save("gray-16-bit.tif", gray16, compression="tiff_lzw")
    save("cmyk.tif", noise("CMYK"), compression="packbits")
    save("rgba.tif", noise("RGBA"))
    save("jpeg.tif", rgb.convert("YCbCr"), compression="jpeg")
    save("exif-6.tif", rgb, compression="tiff_adobe_deflate", exif=exif(6))
    save("pages.tif", rgb, save_all=True, append_images=[rgb.crop((0, 0, 9, 4)), rgb.quantize(4)])
    save_tiled_planes("tiled-planes.tif")
    save("rgb.bmp", rgb)
    save("gray-1-bit.bmp", noise("1"))
    save_run_lengths("run-lengths.bmp")
    save("clear.gif", rgb.quantize(16), transparency=3)
    save("gray.gif", gray)
    for name in ("animated.gif", "animated.png"):
        save(name, rgb, save_all=True, append_images=[gray.convert("RGB")], disposal=2)
    save("rgb.ppm", rgb)
    save("gray.pbm", noise("1"))
    save("gray-16-bit.pgm", gray16)
    (FILES / "gray-plain.pgm").write_text("P2\n# a comment\n4 2 10\n0 1 3 5\n7 9 10 2\n")


def remedied(image: Image.Image) -> bytes:
    if image.mode.startswith("I"):
        return Image.fromarray((np.asarray(image) >> 8).astype(np.uint8)).convert("RGB").tobytes()
    rgba = np.asarray(image.convert("RGBA")).astype(int)
    color, alpha = rgba[..., :3], rgba[..., 3:]
    return bytes(((color * alpha + 255 * (255 - alpha) + 127) // 255).astype(np.uint8).tobytes())


def rows_for(path: Path) -> list[str]:
    rows = []
    with Image.open(io.BytesIO(path.read_bytes())) as file:
        for page in range(getattr(file, "n_frames", 1) if file.format == "TIFF" else 1):
            file.seek(page)
            image = load_image(file if page else str(path))
            crcs = zlib.crc32(image.tobytes()), zlib.crc32(remedied(ImageOps.exif_transpose(file)))
            rows.append("\t".join(map(str, (path.name, page, *image.size, *crcs))) + "\n")
    return rows


def main() -> None:
    FILES.mkdir(exist_ok=True)
    rgb, gray = noise("RGB"), noise("L")
    save("rgb.png", rgb)
    save("rgba.png", noise("RGBA"))
    save("palette.png", rgb.quantize(16), transparency=3)
    save("gray.png", gray)
    save_paeth("paeth-runs.png")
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
    save_other_formats(rgb, gray)

    rows = ["file\tpage\twidth\theight\trgb_crc32\tremedied_crc32\n"]
    for path in sorted(FILES.iterdir()):
        rows += rows_for(path)
    (FILES.parent / "expected.tsv").write_text("".join(rows))


if __name__ == "__main__":
    main()
