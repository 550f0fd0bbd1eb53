"""Fourier transforms, spectrograms and cepstra."""

import numpy as np
import pytest
import tensorflow.compat.v1 as tf
from test_complex import complex_normal

from harness import normal, uniform

ops = tf.raw_ops

# Each radix, the largest, a convolution, and lengths that are folded.
LENGTHS = [1, 2, 3, 4, 5, 7, 8, 12, 30, 127, 131, 256, 400, 1009, 2310, 4096, 5003]


@pytest.mark.parametrize(
    ("dtype", "tolerance"), [(np.complex64, 1e-4), (np.complex128, 1e-12)]
)
def test_any_length(check, dtype, tolerance):
    def graph(z):
        length = tf.shape(z)[1:]
        return [
            tf.signal.fft(z),
            tf.signal.ifft(z),
            tf.signal.rfft(tf.real(z), length),
            tf.signal.irfft(z, length),
        ]

    feeds = [
        (complex_normal(rows, length, dtype=dtype),)
        for length in LENGTHS
        for rows in (1, 3, 21)
    ]
    empty = (complex_normal(0, 8, dtype=dtype),)
    check(
        graph,
        *feeds[0],
        more_calls=[*feeds[1:], empty],
        tolerance=tolerance,
        threads=(1, 2),
    )


def test_several_dimensions(check, cpu):
    def graph(z):
        x = tf.imag(z)
        return [
            *(ops.FFT2D(input=z), ops.IFFT2D(input=z)),
            *(ops.FFT3D(input=z), ops.IFFT3D(input=z)),
            ops.RFFT2D(input=x, fft_length=[4, 5]),
            ops.RFFT3D(input=x, fft_length=tf.shape(x)[1:]),
            ops.IRFFT2D(input=z, fft_length=[5, 8]),
            ops.IRFFT3D(input=z, fft_length=[2, 4, 7]),
        ]

    shapes = [(1, 2, 131, 17), (1, 2, 2100, 5), (3, 16, 8, 32)]
    more = [(complex_normal(*shape),) for shape in shapes]
    check(
        graph,
        complex_normal(2, 3, 5, 6),
        more_calls=more,
        tolerance=1e-4,
        flags=["--cpu", cpu],
    )


def test_rows_do_not_mix(check):
    x = normal(20, 16)
    x[3] *= 1e20
    check(lambda x: tf.gather(tf.signal.rfft(x), [2, 4]), x, dynamic=False)


def test_bins_that_must_be_real_lose_their_imaginary_parts(check):
    z = complex_normal(3, 6)
    z.imag[:, 0], z.imag[:, 5] = [1e20, np.nan, np.inf], [1, 1e20, np.nan]
    check(lambda z: tf.signal.irfft(z), z, dynamic=False)


def test_short_time_transform_and_its_inverse(check):
    def graph(x):
        spectra = tf.signal.stft(x, frame_length=40, frame_step=16, fft_length=64)
        return [tf.abs(spectra), tf.signal.inverse_stft(spectra, 40, 16, 64)]

    check(graph, normal(2, 500), dynamic="batch")


@pytest.mark.parametrize("dynamic", [False, True])
def test_input_shorter_than_fft_length(refused, dynamic):
    def graph(x, length):
        return ops.RFFT(input=x, fft_length=length)

    shapes = [[None] if dynamic else [5], [1]]
    refused(graph, normal(5), [8], dynamic=shapes, mentions=["RFFT", "at least 8"])


def test_spectrogram(check):
    def graph(x):
        return [
            ops.AudioSpectrogram(
                input=x, window_size=size, stride=stride, magnitude_squared=squared
            )
            for size, stride, squared in [
                (400, 160, True),
                (64, 100, False),
                (33, 7, True),
                (2, 1, False),
            ]
        ]

    check(graph, normal(2000, 2), more_calls=[(normal(40, 1),), (normal(400, 3),)])


def test_mfcc(check):
    def graph(power, rate):
        other = {
            "lower_frequency_limit": 0,
            "upper_frequency_limit": 3000.5,
            "filterbank_channel_count": 10,
            "dct_coefficient_count": 10,
        }
        return [
            ops.Mfcc(spectrogram=power, sample_rate=rate),
            ops.Mfcc(spectrogram=power, sample_rate=rate, **other),
        ]

    more = [(uniform(0, 9, 1, 3, 9), rate) for rate in (4000, 8000, 44100)]
    check(graph, uniform(0, 9, 2, 5, 257), 16000, more_calls=more)


def test_mfcc_of_a_pure_tone(check):
    def graph(x):
        power = ops.AudioSpectrogram(
            input=x, window_size=480, stride=160, magnitude_squared=True
        )
        return ops.Mfcc(spectrogram=power, sample_rate=16000)

    check(
        graph, np.sin(0.3 * np.arange(4000, dtype=np.float32))[:, None], dynamic=False
    )


def test_mfcc_needs_a_sample_rate(refused):
    def graph(power, rate):
        return ops.Mfcc(spectrogram=power, sample_rate=rate)

    refused(graph, uniform(0, 1, 1, 1, 9), 0, mentions=["Mfcc", "sample rate"])
