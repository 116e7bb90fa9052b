"""Stands in for a GPU: the meta device, made strict about devices and counted like an allocator."""

import weakref

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

aten = torch.ops.aten
PRODUCTS = (aten.mm.default, aten.addmm.default, aten.bmm.default, aten.convolution.default)


def _tensors(tree):
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


def fused_attention(queries, keys, values, mask=None, scale=None):
    """Meta tensors would take the plain path, which stores the whole attention matrix."""
    batched = [part[(None,) * (4 - part.ndim)] for part in (queries, keys, values)]
    attention = aten._scaled_dot_product_flash_attention_for_cpu
    return attention(*batched, attn_mask=mask, scale=scale)[0].view(queries.shape)


class StrictMeta(TorchDispatchMode):
    """Values read back from the device are all 0.5, or True."""

    def __init__(self):
        super().__init__()
        self.live = {}
        self.now = self.peak = 0
        self.product_types = set()

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        inputs = _tensors((args, kwargs))
        if not any(tensor.is_meta for tensor in inputs):
            return self._count(func(*args, **kwargs), inputs)
        if func is aten._has_compatible_shallow_copy_type.default:
            return func(*args)
        with self:  # In inference mode, composite operations arrive whole.
            if (result := func.decompose(*args, **kwargs)) is not NotImplemented:
                return result
        if func is aten._local_scalar_dense.default:
            return 0.5 if args[0].is_floating_point() else True
        if func is aten._to_copy.default and kwargs.get("device") == torch.device("cpu"):
            return torch.full(args[0].shape, 0.5, dtype=kwargs.get("dtype") or args[0].dtype)
        if func not in (aten.copy_.default, aten.index.Tensor):
            strays = [list(t.shape) for t in inputs if not t.is_meta and t.ndim]
            assert not strays, f"{func} mixes the device with CPU tensors {strays}"
        if func in PRODUCTS or "attention_for_cpu.default" in str(func):
            assert len({tensor.dtype for tensor in inputs}) == 1, f"{func} mixes types"
            self.product_types.add(inputs[0].dtype)
        return self._count(func(*args, **kwargs), inputs)

    def _count(self, result, inputs):
        known = {id(tensor.untyped_storage()) for tensor in inputs}
        for tensor in _tensors(result):
            storage = tensor.untyped_storage()
            if tensor.is_meta and id(storage) not in known and id(storage) not in self.live:
                self.live[id(storage)] = storage.nbytes()
                self.now += storage.nbytes()
                weakref.finalize(storage, self._free, id(storage))
        self.peak = max(self.peak, self.now)
        return result

    def _free(self, key):
        self.now -= self.live.pop(key)


def weight_bytes(*networks):
    return sum(parameter.nbytes for network in networks for parameter in network.parameters())
