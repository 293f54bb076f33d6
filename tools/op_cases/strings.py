"""String ops. Another `seed` gives other cases of the same kinds."""

import numpy as np
import tensorflow as tf

from op_cases import Case

PIECES = ["a", "Bc", " ", ",", "7", "é", "ß", "Σ", "漢", "😀", "\n", "\t", "\0", "-", '"']
DAMAGED = [b"a\xffb", b"\xe6\xbca\x80", b"\xf0\x9f\x98", b"\xed\xa0\x80\x01", b""]
PATTERNS = [
    r"a*",
    r"\s+",
    r"\W",
    r"[^\w\s]+",
    r"[[:punct:]]",
    r"[[:^alpha:]é]",
    r".$",
    r"(?m)^.",
    r"(?s)a?.",
    r"(?i)b(?-i)c|É",
    r"\pL+",
    r"[\P{Lu},]",
    r"\x{6f22}|\x61",
    r"\Q,\E*",
    r"\b",
    r"[ac]\B",
    r"(?U)\S+",
    r"(a|B)(c)?",
    r"(?P<n>\d)\z",
    r"a{,2}|\055",
    r"[]a-c-]{1,2}",
    r"|a",
    r"(?i:\x{3c3})+?",
    r"[\d-a]",
]
NUMBERS = ["0", "-12", " 7 ", "+3", "2147483647"]
REALS = ["1e3", ".5", "-inf", "nan", "0x1p3", "1e-50", "Infinity", "5."]


def strings(*items):
    return np.array([x.encode() if isinstance(x, str) else x for x in items], object)


def cases(seed=0):
    rng = np.random.default_rng(seed)

    def texts(*shape, least=0):
        words = [
            "".join(PIECES[i] for i in rng.integers(len(PIECES), size=rng.integers(least, 7)))
            for _ in np.ndindex(shape)
        ]
        return strings(*words).reshape(shape)

    for unit in ("BYTE", "UTF8_CHAR"):
        yield Case("StringLength", unit, {"input": texts(2, 3)}, {"unit": unit})
        inputs = {"input": texts(4, 1, least=3), "pos": rng.integers(-3, 4, 5)}
        yield Case("Substr", unit, inputs | {"len": rng.integers(0, 5, 5)}, {"unit": unit})
        inputs = {"input": texts(3, least=2), "pos": 1, "len": -1}
        yield Case("Substr", f"{unit}_negative_length", inputs, {"unit": unit})
    yield Case("Substr", "past_the_end", {"input": b"ab", "pos": 3, "len": 1}, refused=True)
    yield Case(
        "StringJoin", "scalar", {"inputs": [texts(2), texts(), texts(2)]}, {"separator": "é"}
    )
    yield Case("StringStrip", "drawn", {"input": texts(4, 3)})
    for op in ("StringLower", "StringUpper"):
        for encoding in ("", "utf-8"):
            yield Case(op, encoding or "ascii", {"input": texts(8)}, {"encoding": encoding})
    long = strings(*[texts(n).sum() or b"" for n in (0, 1, 2, 4, 8, 16, 64, 200)])
    yield Case("StringToHashBucketFast", "lengths", {"input": long}, {"num_buckets": 2**62 - 57})
    long = strings(*(bytes(range(250 - length, 250)) for length in (0, 1, 7, 8, 9, 16, 43)))
    yield Case(
        "StringToHashBucket", "lengths", {"string_tensor": long}, {"num_buckets": 2**62 - 57}
    )

    for name, axes in {"last": -1, "two": [0, 2], "reversed": [2, 0], "none": []}.items():
        inputs = {"inputs": texts(2, 3, 2), "reduction_indices": np.int32(axes)}
        yield Case("ReduceJoin", name, inputs, {"separator": "|", "keep_dims": name == "two"})
    yield Case("ReduceJoin", "empty", {"inputs": texts(2, 0), "reduction_indices": 1})
    for name, shape in {"rows": (5,), "elements": (5, 2)}.items():
        inputs = {"inputs": texts(5, 2), "segment_ids": rng.integers(0, 3, shape)}
        yield Case("UnsortedSegmentJoin", name, inputs | {"num_segments": 4}, {"separator": "|"})
    for number, (separator, flag) in enumerate([("", 0), ("", 1), (", ", 0), (", ", 1), ("a", 1)]):
        inputs = {"input": texts(6), "delimiter": separator.encode()}
        yield Case("StringSplit", str(number), inputs, {"skip_empty": bool(flag)})
        inputs = {"input": texts(6), "sep": separator.encode()}
        yield Case("StringSplitV2", str(number), inputs, {"maxsplit": 1 if flag else -1})
    yield Case("StringSplitV2", "never", {"input": texts(6), "sep": b""}, {"maxsplit": 0})

    for dtype in (tf.int32, tf.int64, tf.float32, tf.float64):
        inputs = {"string_tensor": strings(*NUMBERS, *REALS * dtype.is_floating)}
        yield Case("StringToNumber", dtype.name, inputs, {"out_type": dtype})
    for text in ("", "1_0", "1.0", "2147483648"):
        inputs = {"string_tensor": text.encode()}
        yield Case("StringToNumber", repr(text), inputs, {"out_type": tf.int32}, refused=True)
    reals = np.append(rng.normal(size=4) * 10.0 ** rng.integers(-8, 9, 4), [0, -np.inf, np.nan])
    for name, (x, attrs) in {
        "float": (np.float32(reals), {}),
        "half": (np.float16(rng.normal(size=3)), {"precision": 2}),
        "scientific": (reals, {"scientific": True, "precision": 3, "width": 12, "fill": "0"}),
        "shortest": (reals, {"shortest": True, "fill": "+"}),
        "complex": (np.complex64([1 + 2j]), {"precision": 1, "width": 5}),
        "integer": (rng.integers(-999, 999, (2, 2)), {"width": 5, "fill": "0"}),
        "left": (np.uint8(200), {"width": 5, "fill": "-"}),
        "bool": (np.array([True, False]), {"width": 7}),
        "string": (strings("a", "é"), {"width": 4}),
    }.items():
        yield Case("AsString", name, {"input": x}, attrs)
    yield Case("AsString", "integer_precision", {"input": 1}, {"precision": 1}, refused=True)
    tensors = [np.arange(42).reshape(2, 7, 3), np.float32(reals), reals, texts(3), texts(), True]
    tensors += [np.float16([0.1]), np.zeros(0)]
    for count in (-1, 1, 3):
        attrs = {"template": "{} and " * len(tensors), "placeholder": "{}", "summarize": count}
        yield Case("StringFormat", str(count), {"inputs": tensors}, attrs)

    for number, pattern in enumerate(PATTERNS):
        attrs = {"pattern": pattern, "rewrite": r"<\0\\>", "replace_global": True}
        yield Case("StaticRegexReplace", str(number), {"input": texts(8)}, attrs)
    inputs = {"input": strings("aBc", "BcaBc"), "pattern": b"(a)?(B)", "rewrite": rb"\21\1"}
    yield Case("RegexReplace", "first", inputs, {"replace_global": False})
    words = strings("a7", "a7\n", "é7", "")
    yield Case("RegexFullMatch", "word", {"input": words, "pattern": rb"\w\d$"})
    yield Case("StaticRegexFullMatch", "any", {"input": words}, {"pattern": "(..)?"})
    for pattern in ("(?=a)", r"(a)\1", "a*+", "(a", "[a"):
        yield Case(
            "RegexFullMatch", pattern, {"input": words, "pattern": pattern.encode()}, refused=True
        )

    mixed, codes = (
        np.append(texts(3), strings(*DAMAGED)),
        [97, 0x1F600, -1, 0xD800, 0xFFFE, 1 << 21],
    )
    for errors in ("replace", "ignore", "strict"):
        attrs = {"errors": errors, "replacement_char": 63}
        reading = attrs | {"input_encoding": "UTF-8", "replace_control_characters": True}
        refused = errors == "strict"
        yield Case("UnicodeDecodeWithOffsets", errors, {"input": mixed}, reading, refused=refused)
        inputs = {"input_values": np.int32(codes), "input_splits": np.int64([0, 2, 2, 6])}
        attrs = attrs | {"output_encoding": "UTF-16-BE" if errors == "ignore" else "UTF-8"}
        yield Case("UnicodeEncode", errors, inputs, attrs, refused=refused)
    for encoding in ("UTF-16", "UTF-16-BE", "UTF-32-LE", "shift_jis", "ISO-8859-1"):
        inputs = {"input": strings("a漢😀b".encode(encoding, "ignore"))}
        yield Case("UnicodeDecodeWithOffsets", encoding, inputs, {"input_encoding": encoding})
    attrs = {"input_encoding": "utf8", "Tsplits": tf.int32}
    yield Case("UnicodeDecode", "matrix", {"input": texts(2, 2)}, attrs)
    for errors, encoding in {"replace": "UTF-8", "ignore": "UTF-32-BE"}.items():
        attrs = {"input_encoding": "UTF-8", "output_encoding": encoding, "errors": errors}
        yield Case("UnicodeTranscode", errors, {"input": mixed.reshape(2, 4)}, attrs)
    for name, data in {
        "strings": texts(3),
        "string_rows": texts(2, 1, 2),
        "numbers": np.float32(reals),
        "images": rng.integers(0, 256, (2, 9, 9, 3), np.uint8),
        "empty": np.zeros((2, 0)),
    }.items():
        yield Case("Fingerprint", name, {"data": data, "method": b"farmhash64"})
