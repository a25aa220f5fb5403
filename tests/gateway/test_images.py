"""What a provider receives of a picture, and what is held for it."""

import asyncio
import io
import struct
import subprocess
import sys
import threading
import zlib

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import ExifTags, Image, ImageCms, PngImagePlugin

from aigateway import AiMessage, AiRequest, InvalidAiArgumentError
from aigateway.models import AiUsageLog
from aigateway.services import gateway
from aigateway.testing import ScriptedAi
from tests.files import photo, saved

pytestmark = pytest.mark.django_db


@pytest.fixture
def looking(declare):
    return declare(capabilities=["vision"])


@pytest.fixture
def script(looking):
    with ScriptedAi() as script:
        yield script


@pytest.fixture
def sent(looking, script):
    def sent(image):
        script.answers("A tin.")
        gateway.complete(AiRequest(looking, [AiMessage.user("What?", images=[image])]))
        [received] = script.requests[-1].images
        picture = Image.open(io.BytesIO(received.data))
        assert received.media_type == Image.MIME[picture.format]
        assert (picture.format in ("JPEG", "PNG"), picture.mode) == (True, "RGB")
        assert b"Secret" not in received.data
        return picture

    return sent


def near(colour):
    return pytest.approx(colour, abs=12)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "AVIF", "TIFF"])
def test_a_photo_arrives_upright_and_says_nothing_of_its_owner(sent, format):
    on_its_side = Image.new("RGB", (80, 40), "blue")
    on_its_side.paste("red", (0, 0, 40, 40))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    exif[ExifTags.Base.Artist] = "Secret"
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSMapDatum: "Secret"}
    notes = PngImagePlugin.PngInfo()
    notes.add_text("Author", "Secret")
    data = saved(
        on_its_side, format, exif=exif.tobytes(), comment="Secret", xmp=b"Secret", pnginfo=notes
    )

    picture = sent(SimpleUploadedFile("photo.bin", data + b"Secret"))

    assert (picture.size, dict(picture.getexif())) == ((40, 80), {})
    assert picture.getpixel((20, 10)) == near((255, 0, 0))


def test_a_heavy_photo_is_scaled_down(sent):
    assert sent(photo(4000, 3000, "JPEG") + bytes(25_000_000)).size == (1568, 1176)
    assert sent(photo(1, 5000)).size == (1, 1568)


@pytest.mark.parametrize(
    ("mode", "colour", "format", "expected"),
    [
        ("CMYK", (0, 255, 255, 0), "JPEG", (255, 0, 0)),
        ("RGBA", (0, 0, 0, 0), "PNG", (255, 255, 255)),
        ("LA", (0, 0), "PNG", (255, 255, 255)),
        ("1", 1, "TIFF", (255, 255, 255)),
        ("RGB", (0, 0, 255), "GIF", (0, 0, 255)),
        ("RGB", (0, 0, 255), "BMP", (0, 0, 255)),
    ],
)
def test_any_kind_of_pixel_keeps_its_colour(sent, mode, colour, format, expected):
    assert sent(saved(Image.new(mode, (20, 20), colour), format)).getpixel((5, 5)) == near(expected)


def test_a_deep_scan_and_a_white_logo_stay_visible(sent):
    scan = Image.new("I;16", (2, 1), 60_000)
    scan.putpixel((0, 0), 30_000)
    logo = Image.new("RGBA", (2, 1), "white")
    logo.putpixel((0, 0), (0, 0, 0, 0))

    for picture in (sent(saved(scan)), sent(saved(logo))):
        assert picture.getpixel((0, 0)) == near((128, 128, 128))
        assert picture.getpixel((1, 0)) == near((255, 255, 255))


def test_damaged_metadata_loses_no_photo(sent):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()

    for extra in ({"icc_profile": profile}, {"icc_profile": b"?"}, {"exif": b"Exif\0\0??"}):
        picture = sent(photo(format="JPEG", **extra))
        assert picture.getpixel((5, 5)) == near((0, 128, 0))
        assert "icc_profile" not in picture.info


def test_the_package_imports_without_settings_and_without_pillow():
    code = "import sys, aigateway; assert not {'PIL', 'pypdf'} & set(sys.modules)"

    subprocess.run([sys.executable, "-c", code], env={}, check=True)


def claiming(side):
    data = photo()
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (claiming(9000), "too many pixels"),
        (claiming(12_000), "too many pixels"),
        (claiming(60_000), "too many pixels"),
        (photo(600, 600, "JPEG")[:2000], "damaged"),
        (photo(format="EPS"), "format"),
        (b"", "format"),
    ],
    ids=range(6),
)
def test_a_bomb_or_a_broken_picture_is_refused_unpaid(provider, looking, data, cause):
    with pytest.raises(InvalidAiArgumentError, match=cause):
        gateway.complete(AiRequest(looking, [AiMessage.user("What?", images=[data])]))

    assert not AiUsageLog.objects.exists()


@pytest.mark.django_db(transaction=True)
def test_an_async_call_prepares_a_picture_once_and_off_its_loop(looking, script, monkeypatch):
    threads = []
    save = Image.Image.save
    request = AiRequest(looking, [AiMessage.user("What?", images=[photo()])])

    def noting(*args, **kwargs):
        threads.append(threading.current_thread())
        save(*args, **kwargs)

    async def ask_twice():
        for _ in range(2):
            script.answers("A tin.")
            await gateway.acomplete(request)

    monkeypatch.setattr(Image.Image, "save", noting)
    asyncio.run(ask_twice())

    assert len(threads) == 1
    assert threads != [threading.current_thread()]
