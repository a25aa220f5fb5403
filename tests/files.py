"""Real images and PDFs for the tests to send."""

import io

from PIL import Image
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject


def saved(image, format="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


def photo(width=64, height=48, format="PNG", **options):
    return saved(Image.new("RGB", (width, height), "green"), format, **options)


def pdf(pages=1, text="Sencha, 12 euros", password=None):
    writer = PdfWriter()
    content = DecodedStreamObject()
    content.set_data(f"BT 72 720 Td ({text}) Tj ET".encode())
    for _ in range(pages):
        writer.add_blank_page(595, 842).replace_contents(content.flate_encode())
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    buffer = io.BytesIO()
    writer.write(buffer)
    return buffer.getvalue()
