"""Network ops, on sizes and attrs that are drawn at random."""

import numpy as np
import tensorflow as tf

from op_cases import Case

QUANTIZED = ["qint8", "quint8", "qint16", "quint16"]
MODES = ["MIN_COMBINED", "MIN_FIRST", "SCALED"]


class Draw:
    def __init__(self, seed):
        self.seed, self.rng = seed, np.random.default_rng(seed)

    def ints(self, low, high, count=None):
        return np.asarray(self.rng.integers(low, high + 1, count)).tolist()

    def one_of(self, *choices):
        return choices[self.ints(0, len(choices) - 1)]

    def flags(self, names):
        return {name: self.one_of(False, True) for name in names.split()}

    def floats(self, *shape):
        return np.float32(np.round(self.rng.normal(size=shape) * 64) / 64)

    def case(self, op, inputs, attrs, tolerance=2e-5):
        return Case(op, f"drawn_{self.seed}", inputs, attrs, tolerance, tolerance)

    def window(self, count):
        """Return the sizes of an input, taps, steps, and the attrs that lead to those steps."""
        sizes, taps, strides = (self.ints(*ends, count) for ends in ((3, 5), (1, 3), (1, 2)))
        padding = self.one_of("SAME", "VALID")
        lost = np.subtract(taps, 1) * (padding == "VALID")
        steps = (-((lost - sizes) // strides)).tolist()
        return sizes, taps, steps, {"strides": [1, *strides, 1], "padding": padding}


def convolutions(d):
    for count, name in ((2, "Conv2D"), (3, "Conv3D")):
        sizes, taps, steps, attrs = d.window(count)
        channels, outputs = d.ints(1, 3), d.ints(1, 5)
        x, w = d.floats(2, *sizes, channels), d.floats(*taps, channels, outputs)
        both, g = {"input": x, "filter": w}, {"out_backprop": d.floats(2, *steps, outputs)}
        yield d.case(name, both, attrs)
        yield d.case("Conv", both | {"input": x[None]}, attrs | {"batch_dims": 2})._replace(
            id=f"drawn_{d.seed}_{count}d"
        )
        sized, unsized = ("", "V2") if count == 2 else ("V2", "")
        shape = np.int32(x.shape[1:3] if count == 2 else x.shape)
        yield d.case(f"{name}BackpropInput{sized}", {"input_sizes": shape, "filter": w} | g, attrs)
        shape = np.int32(w.shape)
        yield d.case(f"{name}BackpropFilter{sized}", {"input": x, "filter_sizes": shape} | g, attrs)
        if count == 3:  # The 2-D ones have no kernel for a CPU.
            yield d.case(f"{name}BackpropInput{unsized}", both | g, attrs)
            yield d.case(f"{name}BackpropFilter{unsized}", both | g, attrs)
    sizes, taps, _, attrs = d.window(2)
    inputs = {
        "input": d.floats(1, *sizes, 2),  # TensorFlow reads the first image for the whole batch.
        "paddings": np.int32([[0, 0], *d.ints(0, 2, (2, 2)), [0, 0]]),
        "filter": d.floats(*taps, 2, 3),
    }
    attrs["mode"] = d.one_of("REFLECT", "SYMMETRIC")
    yield d.case("FusedPadConv2D", inputs, attrs)
    inputs = inputs | {"size": np.int32(d.ints(3, 8, 2))}
    yield d.case("FusedResizeAndPadConv2D", inputs, attrs | d.flags("resize_align_corners"))


def pools(d):
    sizes, taps, steps, attrs = d.window(3)
    x, g = np.round(d.floats(2, *sizes, 2) * 2), d.floats(2, *steps, 2)  # With ties.
    yield d.case("ExtractVolumePatches", {"input": x}, attrs | {"ksizes": [1, *taps, 1]}, 0)
    attrs["ksize"] = [1, *taps, 1]
    yield d.case("MaxPool3D", {"input": x}, attrs, 0)
    yield d.case("AvgPool3D", {"input": x}, attrs)
    y = tf.raw_ops.MaxPool3D(input=x, **attrs).numpy()
    yield d.case("MaxPool3DGrad", {"orig_input": x, "orig_output": y, "grad": g}, attrs)
    inputs = {"orig_input": x, "orig_output": y, "grad": d.floats(*x.shape)}
    yield d.case("MaxPool3DGradGrad", inputs, attrs, 0)
    yield d.case("AvgPool3DGrad", {"orig_input_shape": np.int32(x.shape), "grad": g}, attrs)

    sizes, taps, steps, attrs = d.window(2)
    x, g = np.round(d.floats(2, *sizes, 2) * 2), d.floats(2, *steps, 2)
    inputs = {"input": x, "filter": np.round(d.floats(*taps, 2)), "out_backprop": g}
    for name in ("Dilation2DBackpropInput", "Dilation2DBackpropFilter"):
        yield d.case(name, inputs, attrs | {"rates": [1] * 4})
    indexed = attrs | {"ksize": [1, *taps, 1]} | d.flags("include_batch_in_index")
    y, places = (t.numpy() for t in tf.raw_ops.MaxPoolWithArgmax(input=x, **indexed))
    yield d.case("MaxPoolGradWithArgmax", {"input": x, "grad": g, "argmax": places}, indexed)
    inputs = {name: np.int32(indexed[name]) for name in ("ksize", "strides")}
    inputs |= {"orig_input": x, "orig_output": y, "grad": g}
    yield d.case("MaxPoolGradV2", inputs, {"padding": attrs["padding"]})
    inputs = inputs | {"grad": d.floats(*x.shape)}
    yield d.case("MaxPoolGradGradV2", inputs, {"padding": attrs["padding"]}, 0)
    inputs = {name: inputs[name] for name in ("orig_input", "orig_output", "grad")}
    yield d.case("MaxPoolGradGrad", inputs, attrs | {"ksize": indexed["ksize"]}, 0)
    runs = {"ksize": [1, 1, 1, 3], "strides": [1, 1, 1, 3], "padding": attrs["padding"]}
    yield d.case("MaxPool", {"input": d.floats(2, 2, 3, 6)}, runs, 0)


def normalisations(d):
    x, g, y = (d.floats(2, 3, 2, 5) for _ in range(3))
    mean, scale, offset, variance = d.floats(5), d.floats(5), d.floats(5), abs(d.floats(5)) + 0.1
    attrs = {"variance_epsilon": 0.01} | d.flags("scale_after_normalization")
    inputs = {"t": x, "m": mean, "v": variance, "gamma": scale}
    yield d.case("BatchNormWithGlobalNormalization", inputs | {"beta": offset}, attrs)
    yield d.case("BatchNormWithGlobalNormalizationGrad", inputs | {"backprop": g}, attrs)
    attrs = {"depth_radius": d.ints(0, 6), "bias": 2.0, "alpha": 0.25, "beta": 0.75}
    yield d.case("LRNGrad", {"input_grads": g, "input_image": x, "output_image": y}, attrs)
    yield d.case("BiasAddV1", {"value": x, "bias": offset}, {}, 0)

    x, g = d.floats(2, 5, 2, 3, 5), d.floats(2, 5, 2, 3, 5)
    attrs = {"data_format": d.one_of("NDHWC", "NCDHW")}
    inputs = {"x": x, "scale": scale, "offset": offset, "mean": mean, "variance": variance}
    yield d.case("FusedBatchNormV3", inputs, attrs | {"exponential_avg_factor": 0.25})
    inputs = {"y_backprop": g, "x": x, "scale": scale, "reserve_space_3": np.float32(0)}
    inputs |= {"reserve_space_1": mean, "reserve_space_2": variance}
    training = attrs["data_format"] == "NCDHW" or d.one_of(False, True)  # A CPU has no other.
    yield d.case("FusedBatchNormGradV3", inputs, attrs | {"is_training": training})


def fusions(d):
    vectors = [d.floats(3), d.floats(3), d.floats(3), abs(d.floats(3)) + 0.1]
    _, taps, _, window = d.window(2)
    first, args = ("FusedBatchNorm", vectors) if d.seed % 2 else ("BiasAdd", vectors[:1])
    last = d.one_of("Relu", "Relu6", "Elu", "LeakyRelu")
    inputs = {"input": d.floats(2, 4, 5, 2), "filter": d.floats(*taps, 2, 3)}
    attrs = {"num_args": len(args), "fused_ops": [first, last], "leakyrelu_alpha": 0.5}
    yield d.case("_FusedConv2D", inputs | {"args": args, "host_args": []}, window | attrs)
    inputs = {"a": d.floats(2, 4), "b": d.floats(3, 4), "args": vectors[:1]}
    last = d.one_of("Relu", "Tanh", "Sigmoid", "LeakyRelu")
    yield d.case("_FusedMatMul", inputs, {"transpose_b": True, "fused_ops": ["BiasAdd", last]})


def blocks(d):
    x, margins = d.floats(4, 3, 2, 2), np.int32([[0, 1], [d.ints(0, 1)] * 2])
    yield d.case("SpaceToBatch", {"input": x, "paddings": margins}, {"block_size": 2}, 0)
    yield d.case("BatchToSpace", {"input": x, "crops": margins}, {"block_size": 2}, 0)


def quantisation(d):
    x, g = d.floats(4, 5, 3), d.floats(4, 5, 3)
    low = d.floats(3) - np.float32(0.7)
    high = low + abs(d.floats(3)) + np.float32(1.1)
    attrs = {"num_bits": d.one_of(2, 4, 8, 16)} | d.flags("narrow_range")
    some = np.float32([1, 0, 1])  # A range of [0, 0] is a case of its own.
    for form, ends, fixed in (
        ("Args", {}, {"min": float(low[0]), "max": float(high[0])}),
        ("Vars", {"min": low[0], "max": high[0]}, {}),
        ("VarsPerChannel", {"min": low * some, "max": high * some}, {}),
    ):
        name, inputs = f"FakeQuantWithMinMax{form}", {"inputs": x} | ends
        yield d.case(name, inputs, attrs | fixed, 0)
        yield d.case(f"{name}Gradient", inputs | {"gradients": g}, attrs | fixed)
        if not d.seed:  # Halfway between two levels, the order of the arithmetic shows.
            halves = np.float32((np.arange(255) + 0.5) / 85 - 1).reshape(-1, 1)
            span = {"min": -1.0, "max": 2.0}
            given = {key: np.full((1,) * ends[key].ndim, span[key], "f") for key in ends}
            ties = d.case(name, {"inputs": halves} | given, {} if ends else span, 0)
            yield ties._replace(id="ties")

    bits, kind = {"num_bits": d.one_of(2, 4, 8)}, d.flags("signed_input range_given")
    fixed = {"input_min": float(low[0]), "input_max": float(high[0])}
    yield d.case("QuantizeAndDequantize", {"input": x}, bits | kind | fixed, 1e-6)
    axis = {"axis": d.one_of(-1, 2)}
    low, high = (low[0], high[0]) if axis["axis"] == -1 else (low, high)
    inputs = {"input": x, "input_min": low, "input_max": high}
    kind |= axis | d.flags("narrow_range")
    for name in ("QuantizeAndDequantizeV2", "QuantizeAndDequantizeV4"):
        rounding = {"round_mode": d.one_of("HALF_UP", "HALF_TO_EVEN")}
        # With an axis, TensorFlow refuses a range for each slice here.
        measured = {} if axis["axis"] == -1 else {"range_given": False}
        yield d.case(name, inputs, bits | kind | rounding | measured, 1e-6)
    yield d.case("QuantizeAndDequantizeV3", inputs | {"num_bits": np.int32(5)}, kind, 1e-6)
    yield d.case("QuantizeAndDequantizeV4Grad", inputs | {"gradients": g}, axis, 0)

    for mode in MODES:
        name = d.one_of(*QUANTIZED)
        levels = d.rng.integers(0, 2**16, x.shape).astype(name[1:]).view([(name, name[1:])])
        inputs = {"input": levels, "min_range": low, "max_range": high}
        attrs = {"mode": mode} | axis | d.flags("narrow_range")
        if mode == "MIN_FIRST":  # TensorFlow has it only for whole tensors.
            inputs |= {"min_range": low.flat[0], "max_range": high.flat[0]}
            attrs["axis"] = -1
        yield d.case("Dequantize", inputs, attrs, 1e-6)._replace(id=f"drawn_{d.seed}_{mode}")
        inputs, attrs = inputs | {"input": x}, attrs | {"T": tf.as_dtype(name)}
        yield d.case("QuantizeV2", inputs, attrs, 1e-6)._replace(id=f"drawn_{d.seed}_{mode}")


def sequences(d):
    steps, classes = d.ints(4, 12), d.ints(2, 6)
    scores = np.float32(d.rng.normal(size=(steps, 3, classes)) * d.one_of(0.5, 2))
    inputs = {"inputs": scores, "sequence_length": np.int32([steps, *d.ints(3, steps, 2)])}
    attrs = d.flags("merge_repeated")
    yield d.case("CTCGreedyDecoder", inputs, attrs | {"blank_index": d.ints(-2, 1)})
    yield d.case(
        "CTCBeamSearchDecoder", inputs, attrs | {"beam_width": d.ints(2, 9), "top_paths": 2}
    )

    rows = [d.ints(0, classes - 2, d.ints(1, 3)) for _ in range(3)]
    places = [(item, place) for item, row in enumerate(rows) for place in range(len(row))]
    labels = {"labels_indices": np.int64(places), "labels_values": np.int32(np.concatenate(rows))}
    attrs = d.flags("preprocess_collapse_repeated ctc_merge_repeated")
    yield d.case("CTCLoss", inputs | labels, attrs)
    short = inputs | labels | {"sequence_length": np.int32(d.ints(0, 3, 3))}
    attrs = attrs | {"ignore_longer_outputs_than_inputs": True}
    yield d.case("CTCLoss", short, attrs)._replace(id=f"drawn_{d.seed}_short")


def cells(d):
    def each(names, *shape):
        return {name: d.floats(*shape) / 2 for name in names.split()}

    shared = (
        each("cs_prev h_prev", 2, 3) | each("wci wcf wco", 3) | each("w", 7, 12) | each("b", 12)
    )
    peephole, results = {"use_peephole": d.seed % 2 == 1}, "i cs f o ci co cs_grad h_grad"
    attrs = {"cell_clip": d.one_of(-1.0, 0.5)} | peephole
    inputs = shared | each("x", 2, 4)
    yield d.case("LSTMBlockCell", inputs, attrs)
    yield d.case("LSTMBlockCellGrad", inputs | each(results, 2, 3), peephole)
    inputs = shared | each("x", 3, 2, 4) | {"seq_len_max": np.int64(3)}
    yield d.case("BlockLSTM", inputs, attrs | {"forget_bias": 0.5})
    yield d.case("BlockLSTMV2", inputs, attrs)
    for name in ("BlockLSTMGrad", "BlockLSTMGradV2"):
        yield d.case(name, inputs | each(f"{results} h", 3, 2, 3), peephole)
    inputs = each("x", 2, 4) | each("h_prev", 2, 3) | each("w_ru", 7, 6) | each("w_c", 7, 3)
    inputs |= each("b_ru", 6) | each("b_c", 3)
    yield d.case("GRUBlockCell", inputs, {})
    yield d.case("GRUBlockCellGrad", inputs | each("r u c d_h", 2, 3), {})


def eight_bits(d):
    def levels(*shape):
        return d.rng.integers(0, 256, shape, np.uint8).view(tf.quint8.as_numpy_dtype)

    def ends(pattern, *names):
        drawn = {}
        for name in names:
            low, high = d.rng.uniform([-4, 0.1], [0, 8]).astype(np.float32)
            drawn[pattern.format(name, "min")] = low * d.one_of(0, 1, 1)
            drawn[pattern.format(name, "max")] = high
        return drawn

    def case(name, inputs, attrs=None):
        return d.case(name, inputs, attrs or {}, 0)

    sizes, taps, _, window = d.window(2)
    x, wide, narrow = levels(2, *sizes, 3), {"out_type": tf.qint32}, {"out_type": tf.quint8}
    inputs = {"input": x} | ends("{1}_{0}", "input")
    for name in ("QuantizedMaxPool", "QuantizedAvgPool"):
        yield case(name, inputs, window | {"ksize": [1, *taps, 1]})
    yield case("QuantizedBiasAdd", inputs | {"bias": levels(3)} | ends("{1}_{0}", "bias"), wide)
    inputs = inputs | {"filter": levels(*taps, 3, 2)} | ends("{1}_{0}", "filter")
    yield case("QuantizedConv2D", inputs, window | {"strides": [1, *[d.ints(1, 2)] * 2, 1]})
    inputs = {"a": levels(3, 3), "b": levels(3, 3)} | ends("{1}_{0}", "a", "b")
    yield case("QuantizedMatMul", inputs, d.flags("transpose_a transpose_b"))
    inputs = {"x": x, "y": levels(*[(), (3,), x.shape][d.seed % 3])} | ends("{1}_{0}", "x", "y")
    yield case("QuantizedAdd", inputs)
    yield case("QuantizedMul", inputs)
    for name in ("QuantizedRelu", "QuantizedRelu6"):
        yield case(name, {"features": x} | ends("{1}_{0}", "features"))
    vectors = {name: levels(3) for name in ("m", "v", "beta", "gamma")}
    inputs = {"t": x} | vectors | ends("{}_{}", "t", *vectors) | {"v_min": np.float32(0)}
    attrs = wide | {"variance_epsilon": 0.1} | d.flags("scale_after_normalization")
    yield case("QuantizedBatchNormWithGlobalNormalization", inputs, attrs)
    inputs = {"tensor": x, "shape": np.int32([2, -1])} | ends("{}_{}", "input")
    yield case("QuantizedReshape", inputs)
    inputs = {"images": x, "size": np.int32(d.ints(1, 7, 2))} | ends("{1}", "")
    yield case(
        "QuantizedResizeBilinear", inputs, d.flags(d.one_of("align_corners", "half_pixel_centers"))
    )
    drawn = list(ends("{}_{}", "a", "b").values())
    inputs = {"values": [x, x[:, :1]], "input_mins": drawn[::2], "input_maxes": drawn[1::2]}
    yield case("QuantizedConcat", inputs | {"concat_dim": np.int32(1)})

    sums = np.int32(d.rng.normal(size=x.shape) * 2**16).view(tf.qint32.as_numpy_dtype)
    reach = np.float32(d.rng.uniform(2**14, 2**16))
    inputs = {"input": sums, "input_min": -reach, "input_max": reach}
    yield case("RequantizationRange", inputs)
    yield case("QuantizeDownAndShrinkRange", inputs, narrow)
    yield case("Requantize", inputs | ends("{}_{}", "requested_output"), narrow)


FAMILIES = (
    *(convolutions, pools, normalisations, fusions, blocks),
    *(quantisation, eight_bits, sequences, cells),
)


def cases():
    for seed in range(3):
        for family in FAMILIES:
            yield from family(Draw(seed))
