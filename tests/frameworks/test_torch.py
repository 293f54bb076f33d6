"""Torch tensors in, torch tensors out."""

import copy
import runpy
import tracemalloc
import weakref

import numpy as np
import pytest
from every_call import arrays_of, call_with, every_call, gradients_on_tape, weights_like
from recordings import DATA, assert_matches, load

import pixgraph as pg

torch = pytest.importorskip("torch")
equal = np.testing.assert_array_equal
WITHOUT_GRADIENT = pg.image.combined_non_max_suppression, pg.image.non_max_suppression_with_scores


class Squaring(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.traced = pg.function(lambda x: x * x if self.training else x)

    def forward(self, x):
        return self.traced(x)


def tensor_of(array):
    if array.dtype.name == "bfloat16":
        return torch.tensor(array.astype(np.float32)).bfloat16()
    return torch.tensor(array.copy())


def images(*shape, dtype=torch.float32, requires_grad=False):
    generator = torch.Generator().manual_seed(0)
    return torch.rand(shape, generator=generator, dtype=dtype, requires_grad=requires_grad)


@pytest.mark.parametrize(("function", "args", "kwargs"), every_call())
def test_each_function_gives_what_it_gives_for_arrays(function, args, kwargs):
    arrays = arrays_of((args, kwargs))
    results = call_with(function, args, kwargs, map(tensor_of, arrays))
    for got, want in zip(results, call_with(function, args, kwargs, arrays), strict=True):
        if want.dtype is pg.string:
            equal(got.numpy(), want.numpy())
        else:
            expected = tensor_of(np.asarray(want))
            torch.testing.assert_close(got, expected, rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize(("function", "args", "kwargs"), every_call(smooth=True))
def test_backward_gives_what_a_tape_does(function, args, kwargs):
    inputs = [tensor_of(x) for x in arrays_of((args, kwargs))]
    inputs = [x.requires_grad_(x.is_floating_point()) for x in inputs]
    outputs = call_with(function, args, kwargs, inputs)
    total = sum(
        (y * torch.tensor(weights_like(y))).sum()
        for y in outputs
        if getattr(y, "requires_grad", False)
    )
    if function in WITHOUT_GRADIENT:
        with pytest.raises(LookupError, match="has no gradient"):
            total.backward()
        return
    if torch.is_tensor(total):
        total.backward()
    expected = gradients_on_tape(function, args, kwargs)
    for x, want in zip(inputs, expected, strict=True):
        if want is None:
            assert x.grad is None
        else:
            torch.testing.assert_close(x.grad, tensor_of(np.asarray(want)), equal_nan=True)


def test_gradcheck_through_a_warp():
    def warp(x, transform):
        return pg.addons.image.transform(x, transform, "bilinear")

    x = images(1, 5, 6, 2, dtype=torch.float64, requires_grad=True)
    # Each sample falls well between pixels, where the slope is smooth.
    transform = torch.tensor([0.98, 0.03, 0.43, -0.03, 1, 0.51, 0, 0], dtype=torch.float64)
    # As TensorFlow's does, the op computes in float32, and so needs larger steps.
    assert torch.autograd.gradcheck(warp, (x, transform), eps=0.1)
    inputs = x.detach(), transform.requires_grad_()
    assert torch.autograd.gradcheck(warp, inputs, eps=1e-3, atol=2e-3, rtol=1e-2)


@pytest.mark.parametrize("method", ["bilinear", "bicubic", "lanczos3", "nearest"])
def test_gradcheck_through_a_resize(method):
    """Its result is float32. It is linear, so a large step is as good as a small one."""
    x = images(1, 4, 5, 2, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(
        lambda x: pg.image.resize(x, [7, 3], method).double(), x, eps=0.1
    )


def test_second_derivatives():
    curved = pg.function(lambda x, y: pg.tanh(pg.image.flip_left_right(x) * y) * x)
    inputs = [
        images(*shape, dtype=torch.float64, requires_grad=True) for shape in ((2, 3, 2), (2,))
    ]
    assert torch.autograd.gradcheck(curved, inputs)
    assert torch.autograd.gradgradcheck(curved, inputs)


def test_a_signature_takes_tensors_and_has_a_gradient():
    folder = DATA / "models/augment"
    recorded = load(folder / "case.json", folder / "io.npz")["runs"][0]
    augment = pg.load(folder / "model").signatures["serving_default"]
    got = augment(images=torch.tensor(recorded["feeds"]["images:0"]))["augmented"]
    assert isinstance(got, torch.Tensor)
    assert_matches(got.numpy(), recorded["fetches"]["convert_image_1:0"], recorded)


def test_backward_through_a_loaded_network(tmp_path):
    kernel = images(3, 3, 2, 4) - 0.5
    weights = pg.Variable(kernel)
    network = pg.function(
        lambda x: pg.nn.relu(pg.nn.conv2d(x, weights, 1, "VALID")), [pg.TensorSpec([1, 6, 6, 2])]
    )
    pg.save(tmp_path, network)
    x = images(1, 6, 6, 2, requires_grad=True)
    (ours,) = pg.load(tmp_path).signatures["serving_default"](x).values()
    theirs = torch.conv2d(x.permute(0, 3, 1, 2), kernel.permute(3, 2, 0, 1)).relu()
    torch.testing.assert_close(*(torch.autograd.grad(y.square().sum(), x) for y in (ours, theirs)))


@pytest.mark.parametrize("requires_grad", [False, True])
def test_neither_the_input_nor_the_result_is_copied(requires_grad):
    x = images(512, 512, 3, requires_grad=requires_grad)
    pg.image.resize(x, [8, 8])
    tracemalloc.start()  # It sees what NumPy allocates, and not what the native kernels do.
    pg.image.resize(x, [600, 600])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < x.nbytes / 10


def test_a_part_of_an_input_is_a_view_that_torch_knows_of():
    x = images(9, 9, 3)[1:]
    part = pg.image.crop_to_bounding_box(x, 1, 2, 3, 4)
    assert part.data_ptr() == x[1, 2].data_ptr()
    assert torch.equal(part, x[1:4, 2:6])
    assert part._base is x._base


def test_writing_to_a_result_changes_nothing_of_ours_or_numpys():
    variable, array = pg.Variable([1.0]), np.float32([2])
    held = pg.function(lambda x: (variable.value(), pg.constant([3.0]), *[x + 3] * 2))
    for _ in range(2):
        results = [*held(torch.ones(1)), pg.reshape(array, torch.tensor([1]))]
        assert [y.add_(10).item() for y in results] == [11, 13, 14, 14, 12]


def test_changes_in_place_never_give_a_wrong_gradient():
    x = images(4, 4, 1, requires_grad=True)
    for function in (pg.exp, lambda x: pg.image.resize(x, [4, 4]), pg.identity):
        (want,) = torch.autograd.grad(function(x).sum(), x)
        torch.testing.assert_close(torch.autograd.grad(function(x).add_(1).sum(), x)[0], want)
    result = pg.square(changed := x * 1)
    changed.add_(1)
    with pytest.raises(RuntimeError, match="modified by an inplace"):
        result.sum().backward()


def test_sizes_and_angles_may_be_tensors_of_any_width():
    x, angle = images(5, 5, 1), torch.tensor(0.3, dtype=torch.float64, requires_grad=True)
    turned = pg.addons.image.rotate(x, angle, "bilinear")
    pg.image.resize(turned, [torch.tensor(3), 4]).sum().backward()
    assert angle.grad.dtype is torch.float64
    assert angle.grad != 0
    assert pg.image.resize(x, x.shape[:2]).shape == x.shape


@pytest.mark.parametrize(
    "call", [pg.square, pg.image.flip_up_down, pg.function(pg.square), pg.constant]
)
def test_a_tensor_on_another_device_is_not_moved(call):
    with pytest.raises(TypeError, match=r"is on meta.*\.cpu\(\)"):
        call(torch.empty(2, 2, 1, device="meta"))


@pytest.mark.filterwarnings("ignore:.*torch.jit.trace")
def test_a_gradient_is_never_dropped_silently():
    x = images(2, requires_grad=True)
    with pytest.raises(TypeError, match="would become a constant"):
        pg.function(lambda y: y * x)(x)
    with pytest.raises(TypeError, match=r"torch\.func"):
        torch.func.vmap(pg.square)(x.detach())
    with pytest.raises(TypeError, match="cannot follow"):
        torch.jit.trace(lambda x: pg.square(x), x.detach())
    with pytest.raises(TypeError, match="cannot follow"):
        torch.export.export(Squaring(), (x.detach(),))
    with pytest.raises(TypeError, match="cannot follow"):
        torch.fx.experimental.proxy_tensor.make_fx(Squaring())(x.detach())
    with torch.no_grad():
        assert not pg.square(x).requires_grad
        with pytest.warns(UserWarning, match="traced as a constant"):
            pg.function(lambda y: y * x)(x)


def test_backward_frees_what_was_recorded():
    x = images(256, 256, 3, requires_grad=True)
    lent = weakref.ref((doubled := x * 2).untyped_storage())
    loss = pg.image.resize(doubled, [8, 8]).sum()
    del doubled
    loss.backward(retain_graph=True)
    assert lent()
    loss.backward()
    assert not lent()


def test_a_copy_of_a_module_has_its_own_function():
    twin = copy.deepcopy(Squaring()).eval()
    assert twin(torch.tensor(3)) == 3


def test_loops_take_tensors():
    x = images(3, 2, requires_grad=True)
    pg.map_fn(lambda row: row * row, x).sum().backward()
    torch.testing.assert_close(x.grad, 2 * x)


def test_our_own_tapes_and_graphs_take_a_tensor_as_an_array(session):
    assert session.run(pg.image.flip_left_right(torch.tensor([[[1], [2]]]))).tolist() == [
        [[2], [1]]
    ]


def test_under_a_tape_results_stay_ours():
    weight = pg.Variable(2.0)
    with pg.GradientTape() as tape:
        loss = pg.reduce_sum(pg.multiply(torch.ones(3), weight))
    assert float(tape.gradient(loss, weight)) == 3


def test_a_class_of_the_users_still_comes_first():
    class Marked(torch.Tensor):
        pass

    pg.dispatch_for_types(pg.image.rot90, Marked)(lambda image, k=1: k)
    assert pg.image.rot90(torch.ones(1, 1, 1).as_subclass(Marked), 3) == 3
    assert pg.image.rot90(torch.ones(1, 2, 1)).shape == torch.Size([2, 1, 1])


def test_the_example_learns():
    assert runpy.run_path(str(DATA.parent.parent / "examples/train_torch.py"))["train"](2) > 0.8


def test_scalars_in_a_list_count_as_pythons_numbers():
    height, width = torch.tensor([4, 6])
    assert pg.constant([height, width]).dtype == pg.int32
    assert pg.constant([height, 2.5]).dtype == pg.float32
