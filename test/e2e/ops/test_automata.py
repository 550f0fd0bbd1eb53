"""Whole matches of the patterns that become tables."""

import itertools
import random

import numpy as np
import tensorflow.compat.v1 as tf

ATOMS = ["a", "b", "@", ".", r"\.", r"\w", r"\S", "[^a]", "[]ab]", "[[:punct:]]"]
COUNTS = ["", "", "", "?", "*", "+", "+?", "{2}", "{0}", "{1,2}", "{2,}"]
# Characters of each length, and overlong, cut and stray bytes.
PIECES = [*(c.encode() for c in "ab@.\né€😀"), b"\xe0\x80\x80", b"\xc3", b"\x80"]


def make_pattern(generator, depth):
    def term():
        atom = generator.choice(ATOMS)
        if depth and generator.random() < 0.3:
            atom = generator.choice(["(%s)", "(?:%s)"]) % make_pattern(
                generator, depth - 1
            )
        return atom + generator.choice(COUNTS)

    return "|".join(
        "".join(term() for _ in range(generator.randint(0, 3)))
        for _ in range(generator.randint(1, 2))
    )


def test_random_patterns(check):
    generator = random.Random(0)
    patterns = [make_pattern(generator, 2) for _ in range(100)]
    patterns += ["^a+$", "^a|b$", r"a\$", "^*a", "(?i)A", "é+", "a$b", "a{,2}"]
    # This one needs too many states.
    patterns.append("[ab]*a[ab]{9}")
    strings = [
        b"".join(pieces)
        for count in range(4)
        for pieces in itertools.product(PIECES, repeat=count)
    ]
    strings += [b"ab" * count for count in range(2, 9)]

    def model(x):
        return [tf.strings.regex_full_match(x, pattern) for pattern in patterns]

    check(model, np.array(strings), dynamic=False, threads=2)


def test_a_table_needs_no_library(check, tmp_path):
    def model(x):
        return tf.strings.regex_full_match(x, r"[\w.]+@\w+\.(com|org)")

    assert check(model, ["a.b@c.org", "a@b.net"])[0].tolist() == [True, False]
    assert b"firn_re2" not in (tmp_path / "model").read_bytes()
