"""Ops that decode files: raw bytes, WAV, compressed data and images."""

import gzip
import io
import struct
import wave
import zlib

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from harness import integers

ops = tf.raw_ops


def padded(*files):
    """A byte is added, since an .npy file drops the zeros that end a string."""
    return [(np.array(file + b"."),) for file in files]


def on_file(function):
    return lambda x: function(tf.strings.substr(x, 0, tf.strings.length(x) - 1))


@pytest.fixture
def check_files(check):
    def run(function, *files):
        first, *more = padded(*files)
        check(on_file(function), *first, more_calls=more, dynamic=False, tolerance=0)

    return run


def test_raw_bytes(check):
    def model(x):
        dtypes = [tf.uint8, tf.int16, tf.int32, tf.int64, tf.float32]
        return [
            tf.io.decode_raw(x, tf.bool),
            tf.io.decode_raw(x, tf.complex64, little_endian=False),
            *(
                tf.compat.v2.io.decode_raw(x, dtype, is_little, length)
                for dtype in dtypes
                for is_little in (True, False)
                for length in (None, 8, 24)
            ),
        ]

    x = integers(1, 100, 3, 2, 16, dtype=np.uint8).view("S16")[..., 0]
    check(model, x, more_calls=[(x[:0],), (np.array([[b""]]),)], tolerance=0)


def make_wav(channels, samples):
    with io.BytesIO() as file:
        with wave.open(file, "wb") as sound:
            sound.setparams((channels, 2, 16000, 0, "NONE", ""))
            pcm = integers(-32768, 32768, samples, channels, dtype=np.int16)
            sound.writeframes(pcm.tobytes())
        return file.getvalue()


def test_wav(check_files):
    def model(x):
        sizes = [(-1, -1), (1, 30), (3, 200)]
        return [tf.audio.decode_wav(x, *size) for size in sizes]

    mono, chunk = make_wav(1, 100), b"JUNK\4\0\0\0abcd"
    annotated = mono[:12] + chunk + mono[12:36] + chunk + mono[36:] + chunk
    check_files(model, mono, make_wav(2, 77), make_wav(1, 0), annotated)


def test_compressed_data(check_files):
    texts = [b"a", b"text " * 20000, np.random.bytes(40000) + b"."]
    for name, compress in [("ZLIB", zlib.compress), ("GZIP", gzip.compress)]:
        check_files(
            lambda x, name=name: tf.io.decode_compressed(x, name), *map(compress, texts)
        )


def test_reading_files(check, refused, tmp_path):
    (full := tmp_path / "żółw").write_bytes(np.random.bytes(100_000) + b".")
    (empty := tmp_path / "empty").touch()
    check(tf.io.read_file, str(full), more_calls=[(str(empty),), (f"file://{full}",)])
    refused(tf.io.read_file, "no/file", mentions=["'no/file'", "No such file"])


def make_png(color, depth, transparent=False, height=9, width=11):
    def chunk(name, data):
        check = zlib.crc32(name + data)
        return struct.pack(">I", len(data)) + name + data + struct.pack(">I", check)

    samples = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}[color]
    size = -(-width * samples * depth // 8)
    rows = b"".join(bytes([y % 5]) + np.random.bytes(size) for y in range(height))
    key = np.random.bytes(2) if color == 3 else b"\0\1" * samples
    return b"".join(
        [
            b"\x89PNG\r\n\x1a\n",
            chunk(b"IHDR", struct.pack(">IIBB3x", width, height, depth, color)),
            chunk(b"PLTE", np.random.bytes(3 << depth)) if color == 3 else b"",
            chunk(b"tRNS", key) if transparent else b"",
            chunk(b"IDAT", zlib.compress(rows)),
            chunk(b"IEND", b""),
        ]
    )


def test_png(check_files):
    def model(x):
        return [
            tf.io.decode_png(x, channels, dtype)
            for channels in (0, 1, 3, 4)
            for dtype in (tf.uint8, tf.uint16)
        ]

    kinds = [(0, 1), (0, 4), (0, 8), (0, 16), (2, 8), (2, 16), (3, 2), (3, 8)]
    files = [make_png(*kind, key) for kind in kinds for key in (False, True)]
    files += [make_png(color, depth) for color in (4, 6) for depth in (8, 16)]
    check_files(model, *files)


def make_jpeg(channels, height=43, width=61, **options):
    ramp = np.add.outer(np.arange(height), np.arange(width))[..., None] * 2
    image = (ramp + integers(0, 40, height, width, channels)).astype(np.uint8)
    with tf.Graph().as_default(), tf.Session() as session:
        return session.run(tf.io.encode_jpeg(image, **options))


def test_jpeg(check_files):
    def model(x):
        return [
            *(tf.io.decode_jpeg(x, channels) for channels in (0, 1, 3)),
            *(tf.io.decode_jpeg(x, ratio=ratio) for ratio in (2, 4, 8)),
            tf.io.decode_jpeg(x, fancy_upscaling=False),
            tf.io.decode_jpeg(x, dct_method="INTEGER_ACCURATE"),
            *(
                tf.io.decode_and_crop_jpeg(x, window, 3)
                for window in ([0, 0, 43, 61], [17, 19, 20, 30], [16, 16, 16, 16])
            ),
            tf.io.extract_jpeg_shape(x),
        ]

    whole = make_jpeg(3, chroma_downsampling=False)
    files = [make_jpeg(1), make_jpeg(3), make_jpeg(3, progressive=True), whole]
    check_files(model, *files)


def test_a_truncated_jpeg_can_be_recovered(check_files):
    def model(x):
        return tf.io.decode_jpeg(x, try_recover_truncated=True)

    check_files(model, make_jpeg(3)[:-500])


def make_bmp(channels, height, width=5):
    pixels = np.random.bytes(abs(height) * ((width * channels + 3) // 4 * 4))
    header = struct.pack("<8xIIiiHH24x", 54, 40, width, height, 1, 8 * channels)
    return b"BM" + header + pixels


def test_bmp(check_files):
    def model(x):
        return [tf.io.decode_bmp(x, channels) for channels in (0, 3, 4)]

    check_files(model, make_bmp(1, 3), make_bmp(3, 4), make_bmp(4, -2))


def make_gif(*boxes):
    """Codes are bytes, and are cleared before they can grow. 0 is transparent."""
    file = b"GIF89a" + struct.pack("<HHB2x", 6, 5, 0x86) + np.random.bytes(3 * 128)
    for left, top, width, height in boxes:
        indices = integers(0, 4, width * height, dtype=np.uint8).tobytes()
        codes = b"\x80" + indices + b"\x81"
        file += b"\x21\xf9\4\1\0\0\0\0"
        file += struct.pack("<c4HxBB", b",", left, top, width, height, 7, len(codes))
        file += codes + b"\0"
    return file + b";"


def test_gif(check_files):
    def model(x):
        return [tf.io.decode_gif(x), tf.io.decode_image(x, expand_animations=False)]

    full = (0, 0, 6, 5)
    no_trailer = make_gif(full, full)[:-1]
    animation = make_gif(full, (1, 2, 3, 2), (4, 3, 4, 4))
    check_files(model, make_gif(full), animation, no_trailer)


def test_each_op_takes_every_format(check_files):
    def model(x):
        return [
            tf.io.decode_jpeg(x, 3),
            tf.io.decode_png(x),
            *(
                tf.io.decode_image(x, 3, dtype, expand_animations=False)
                for dtype in (tf.uint8, tf.uint16, tf.float32)
            ),
        ]

    gif = make_gif((0, 0, 6, 5))
    check_files(model, make_jpeg(3), make_png(6, 8), make_png(2, 16), gif)


@pytest.mark.usefixtures("either")
def test_branching_on_the_format(check_files, refused):
    """TensorFlow 1 decodes an image so. Only a GIF has rank 4."""

    def model(x):
        def convert(decode):
            return lambda: tf.image.convert_image_dtype(decode(x), tf.float32)

        is_gif = tf.equal(tf.strings.substr(x, 0, 3), "GIF")
        return tf.cond(is_gif, convert(tf.io.decode_gif), convert(tf.io.decode_bmp))

    check_files(model, make_bmp(3, 4))
    [feed] = padded(make_gif((0, 0, 6, 5)))
    refused(on_file(model), *feed, mentions="rank 4", when="run")


def crop(x):
    return tf.io.decode_and_crop_jpeg(x, [40, 0, 9, 9])


@pytest.mark.parametrize(
    ("function", "make", "cause"),
    [
        (tf.io.decode_png, lambda: b"<html>", 'starts with "<html>"'),
        (tf.io.decode_png, lambda: make_png(2, 8)[:-40], "cut short"),
        (tf.io.decode_jpeg, lambda: make_jpeg(3)[:-500], "Premature end"),
        (crop, lambda: make_jpeg(3), "crop window"),
        (tf.io.decode_bmp, lambda: make_bmp(3, 4)[:-9], "cut short"),
        (tf.io.decode_image, lambda: make_gif((0, 0, 6, 5)), "expand_animations"),
        (tf.audio.decode_wav, lambda: make_wav(1, 99)[:-9], "cut short"),
        (
            lambda x: tf.io.decode_compressed(x, "GZIP"),
            lambda: gzip.compress(b"text")[:-3],
            "cut short",
        ),
    ],
)
def test_damaged_files(refused, function, make, cause):
    [feed] = padded(make())
    refused(on_file(function), *feed, mentions=["Decode", cause], when="run")
