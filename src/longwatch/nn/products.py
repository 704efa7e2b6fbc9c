"""Linear layers, GELU and attention, by the fastest way that this CPU has."""

import math
import os
from contextlib import AbstractContextManager

import torch
import torch.nn.functional as F
from llvmlite.binding import get_host_cpu_name
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

# oneDNN compiles a kernel for each shape, such as each length of prompt. It and torch each keep
# 1,024 of them, which in bfloat16 take over 600 MB. Both read their limit at their first product.
for _limit in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
    os.environ.setdefault(_limit, "256")

_HAS_AVX512 = (
    torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
)
# Torch sends float32 products to MKL, which uses AVX-512 only on Intel's CPUs. On AMD's oneDNN is
# twice as fast, once there are enough rows to pay for rearranging the weights. On Intel's it is
# half as fast. Timing the two would let the rounding of results differ from one run to the next.
HAS_WIDE_PRODUCTS = _HAS_AVX512 and get_host_cpu_name().startswith("znver")
_MIN_ROWS = 16
_FEW_ROWS = 80  # with so few, as in one query, MKL is a quarter faster with the weights on the left
# On a CPU with instructions for them, products in bfloat16 are several times as fast again.
HAS_BFLOAT16_UNITS = _HAS_AVX512 and torch.cpu._is_avx512_bf16_supported()


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    is_plain = x.is_cpu and x.dtype == weight.dtype == torch.float32
    rows = x.shape[:-1].numel()
    if not is_plain or rows < _MIN_ROWS or torch.is_autocast_enabled("cpu"):
        return F.linear(x, weight, bias)
    if HAS_WIDE_PRODUCTS:
        # A 1 × 1 convolution of a channels-last image is the way to oneDNN that copies nothing.
        image = x.reshape(1, 1, -1, x.shape[-1]).permute(0, 3, 1, 2)
        y = torch.mkldnn_convolution(
            image, weight[..., None, None], bias, (0, 0), (1, 1), (1, 1), 1
        )
        return y.permute(0, 2, 3, 1).reshape(*x.shape[:-1], -1)
    if rows <= _FEW_ROWS:
        y = (weight @ x.flatten(0, -2).T).T.reshape(*x.shape[:-1], -1).contiguous()
        return y if bias is None else y + bias
    return F.linear(x, weight, bias)


class FastLinear(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight, self.bias)


def tanh_gelu(x: Tensor) -> Tensor:
    """On a CPU torch's own takes three times as long as this, which is the same by the sigmoid."""
    if not x.is_cpu or x.dtype != torch.float32 or x.requires_grad:
        return F.gelu(x, approximate="tanh")
    gain = math.sqrt(8 / math.pi)
    return torch.addcmul(x.new_tensor(gain), x, x, value=0.044715 * gain).mul_(x).sigmoid_().mul_(x)


def attention(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None = None) -> Tensor:
    """Over [heads, N, width]. `mask` is added to the scores. Heads may share keys and values."""
    if q.is_cpu and q.dtype == torch.bfloat16:
        # Torch's fused kernel leaves the bfloat16 units unused. One head's scores fit the cache.
        scaled, sharing = (q * q.shape[-1] ** -0.5).contiguous(), len(q) // len(k)
        keys, values, mixed = k.contiguous().unbind(), v.contiguous().unbind(), []
        for head, query in enumerate(scaled):
            scores = F.linear(query, keys[head // sharing])
            scores = scores if mask is None else scores + mask
            mixed.append(scores.softmax(-1) @ values[head // sharing])
        return torch.stack(mixed)
    if q.is_cuda and mask is not None:  # the fused kernel that takes a mask cannot share them
        k, v = (each.repeat_interleave(len(q) // len(k), 0) for each in (k, v))
    return F.scaled_dot_product_attention(q[None], k[None], v[None], mask, enable_gqa=True)[0]


def for_any_length() -> AbstractContextManager[None]:
    """Keeps attention off cuDNN, which builds a new plan for each length that it is given."""
    return sdpa_kernel(
        [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
    )
