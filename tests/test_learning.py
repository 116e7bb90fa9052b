import pytest
import torch

import ata_engine as ata
from ata_engine.injection import AlignedPrompt
from ata_engine.reference import Reference
from parity import seeded

PROMPTS = ("A cat.", "A fat cat.")
PHOTO = (seeded.uniform("photo", (1, 100, 120, 3)) + 1) / 2


def learn(model, photo=PHOTO, steps=4, **options):
    return ata.train_delta_mod(model, photo, *PROMPTS, steps=steps, **options)


def test_both_losses_fall_and_the_model_stays_frozen(small):
    before = [parameter.clone() for parameter in small.transformer.parameters()]
    pair = learn(small, steps=15)
    assert pair.losses[-1][0] < pair.losses[0][0] and pair.losses[-1][1] < pair.losses[0][1]
    for old, parameter in zip(before, small.transformer.parameters(), strict=True):
        assert torch.equal(old, parameter) and parameter.grad is None
    fat = ata.subtract(pair.general, pair.specific)
    assert torch.equal(fat.vector, pair.general.vector - pair.specific.vector)
    assert (fat.kind, fat.general_prompt, fat.specific_prompt) == ("attribute", *PROMPTS)


def test_learning_repeats_also_in_inference_mode(small, small_files):
    expected, state = learn(small).general.vector, torch.get_rng_state()
    with torch.inference_mode():
        model = ata.load(**small_files, device="cpu")
        assert torch.equal(learn(model, PHOTO.clone()).general.vector, expected)
    assert torch.equal(torch.get_rng_state(), state)
    assert not torch.equal(learn(small, seed=1).general.vector, expected)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float8_e4m3fn])
def test_no_frozen_matrix_is_saved_for_backward(small_files, dtype):
    model = ata.load(**small_files, device="cpu", dtype=dtype)
    transformer, reference = model.transformer, Reference.read(model, PHOTO, None, None)
    prompt = model.encode(PROMPTS[0])
    shift = torch.zeros(transformer.config.width, requires_grad=True)

    def saved_shapes(recompute):
        shapes = []
        with torch.autograd.graph.saved_tensors_hooks(lambda t: shapes.append(t.shape), print):
            text = AlignedPrompt(model, prompt).shifted([(prompt.slot("cat"), 1.0, shift)])
            context = transformer.read(text)
            transformer(reference.inputs, context, reference.schedule, recompute=recompute)
        return shapes

    everything = saved_shapes(recompute=False)
    matrices = {tuple(sorted(p.shape)) for p in transformer.parameters() if p.ndim == 2}
    assert everything and not matrices & {tuple(sorted(shape)) for shape in everything}
    assert len(saved_shapes(recompute=True)) < len(everything) / 5


def test_the_papers_start_is_no_direction_at_all(small):
    for start_from_words, expected in ((False, 0), (True, 1)):
        pair = learn(small, steps=1, learning_rate=1e-9, start_from_words=start_from_words)
        words = ata.direction_from_text(small, *PROMPTS).vector
        torch.testing.assert_close(pair.general.vector, expected * words)


def test_a_mask_moves_the_loss_to_its_part(small):
    mask = torch.zeros(1, 50, 50)
    mask[:, :, :20] = 1
    reference = Reference.read(small, PHOTO[:, :, :100], mask, None)
    finest = reference.weights[-36:].view(6, 6)
    assert finest[:, :2].min() > 0 and finest[:, 3:].max() == 0
    assert reference.weights.sum() == pytest.approx(1)
    with pytest.raises(ata.ATAError, match="mask is empty"):
        learn(small, mask=torch.zeros(1, 64, 64))


def test_fewer_scales_are_the_first_of_the_native_size(small):
    whole, part = (Reference.read(small, PHOTO, None, scales) for scales in (None, 2))
    assert torch.equal(part.bits, whole.bits[:5])


@pytest.mark.parametrize("shape", [(1, 1, 1, 3), (1, 20, 900, 3), (1, 50, 40, 4), (1, 50, 40, 1)])
def test_any_picture_can_be_a_reference(small, shape):
    pair = learn(small, (seeded.uniform("odd", shape) + 1) / 2, steps=1)
    assert pair.general.vector.any() and max(pair.general.thumbnail.shape) <= 128


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"photo": PHOTO[0]}, "batch axis"),
        ({"photo": PHOTO * 255}, "0 to 1"),
        ({"photo": PHOTO.expand(2, -1, -1, -1)}, "one picture"),
        ({"steps": 0}, "steps"),
        ({"scales": 9}, "trained on 4 scales"),
        ({"learning_rate": 1e37}, "diverged"),
    ],
)
def test_bad_input_is_refused(small, options, message):
    with pytest.raises(ata.ATAError, match=message):
        learn(small, **options)


def test_subtraction_takes_the_pair_of_one_picture_in_order(small):
    pair, other = learn(small, steps=1), learn(small, 1 - PHOTO, steps=1)
    with pytest.raises(ata.ATAError, match="different pictures"):
        ata.subtract(pair.general, other.specific)
    with pytest.raises(ata.ATAError, match="in order"):
        ata.subtract(pair.specific, pair.general)


def test_the_text_difference_is_the_papers(demo):
    general, specific = (
        demo.transformer.project(demo.encode(text).states[None, :-1]).aligned[0] for text in PROMPTS
    )
    direction = ata.direction_from_text(demo, *PROMPTS)
    torch.testing.assert_close(direction.vector, specific[:2].mean(0) - general[0])
