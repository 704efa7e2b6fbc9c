"""The scan, VideoMamba and 3D-RoPE against their plain alternatives.

python -m benchmarks.videomamba [parity] [scan] [floor] [step] [length] [scaling] [rope] [gpu]
"""

import sys
from collections.abc import Callable
from functools import partial
from timeit import timeit

import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from benchmarks.footage import DATA
from benchmarks.measure import ROOT, best_seconds, main, run, table
from longwatch.nn import RoPE3D, create_model, load_model, selective_scan
from longwatch.nn.products import linear

LENGTH, CHANNELS, STATE = 1569, 384, 16


class JointAttention(nn.Module):
    """ViT-Ti over all of a clip's patches at once: 12 layers of width 192, through SDPA."""

    def __init__(self) -> None:
        super().__init__()
        self.patches = nn.Conv3d(3, 192, (1, 16, 16), (1, 16, 16))
        self.layers = nn.ModuleList(
            nn.ModuleList(
                [
                    nn.Sequential(nn.LayerNorm(192), nn.Linear(192, 576)),
                    nn.Linear(192, 192),
                    nn.Sequential(
                        nn.LayerNorm(192), nn.Linear(192, 768), nn.GELU(), nn.Linear(768, 192)
                    ),
                ]
            )
            for _ in range(12)
        )

    def forward(self, clip: Tensor) -> Tensor:
        x = self.patches(clip).flatten(2).mT.contiguous()
        for qkv, out, mlp in self.layers:
            q, k, v = qkv(x).unflatten(-1, (3, 3, 64)).permute(2, 0, 3, 1, 4)
            x = x + out(F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2))
            x = x + mlp(x)
        return x[:, 0]


MODELS: dict[str, Callable[[], nn.Module]] = {
    "VideoMamba-Ti": partial(create_model, "videomamba-tiny"),
    "joint attention": JointAttention,
}


def scan_inputs(length: int = LENGTH) -> list[Tensor]:
    """u, delta, A, B, C and D, contiguous in mamba_ssm's layout."""
    torch.manual_seed(0)
    u, delta = torch.randn(1, CHANNELS, length), 0.1 * torch.rand(1, CHANNELS, length)
    A = -torch.arange(1.0, STATE + 1).repeat(CHANNELS, 1)
    return [
        u,
        delta,
        A,
        torch.randn(1, STATE, length),
        torch.randn(1, STATE, length),
        torch.ones(CHANNELS),
    ]


def torch_loop(u: Tensor, delta: Tensor, A: Tensor, B: Tensor, C: Tensor, D: Tensor) -> Tensor:
    h, ys = torch.zeros(len(u), *A.shape), []
    for t in range(u.shape[-1]):
        h = (delta[..., t, None] * A).exp() * h + (delta[..., t] * u[..., t])[..., None] * B[
            :, None, :, t
        ]
        ys.append((h * C[:, None, :, t]).sum(-1))
    return torch.stack(ys, -1) + D[:, None] * u


def ratios(title: str, jobs: dict[str, Callable[[], object]], rounds: int) -> None:
    """Each job's time, and its ratio to the first's."""
    best = best_seconds(jobs, rounds)
    first_s = next(iter(best.values()))
    table(
        [title, "ms", "ratio"],
        [[name, f"{1e3 * s:.1f}", f"{s / first_s:.2f}"] for name, s in best.items()],
    )


@torch.inference_mode()
def parity() -> None:
    model = load_model(DATA / "videomamba" / "reference.pth")
    truth = load_file(DATA / "videomamba" / "reference.safetensors")
    ours = {
        "features": model.forward_features(truth["clip"].float()),
        "logits": model(truth["clip"].float()),
    }
    errors = [
        [name, f"{(x - truth[name]).norm() / truth[name].norm():.1e}"] for name, x in ours.items()
    ]
    table(["against the official code", "relative error"], errors)


def scan() -> None:
    from mambapy.mamba import MambaBlock

    inputs = scan_inputs()
    with torch.inference_mode():
        jobs = {"longwatch": selective_scan, "torch loop": torch_loop}
        ratios("scan, forward", {name: partial(job, *inputs) for name, job in jobs.items()}, 15)

    # Each gets its own layout, so that neither pays for a transpose.
    theirs = [(x.mT.contiguous() if x.dim() == 3 else x.clone()).requires_grad_() for x in inputs]
    ours = [x.requires_grad_() for x in inputs]

    def both_ways(forward: Callable[..., Tensor], leaves: list[Tensor]) -> None:
        out = forward(*leaves)
        torch.autograd.grad(out, leaves, torch.ones_like(out))

    parallel = partial(MambaBlock.selective_scan, None)
    jobs = {"longwatch": (selective_scan, ours), "mambapy": (parallel, theirs)}
    ratios(
        "scan, forward and backward",
        {name: partial(both_ways, *job) for name, job in jobs.items()},
        10,
    )


@torch.inference_mode()
def floor() -> None:
    model, clip = create_model("videomamba-tiny").eval(), torch.randn(1, 3, 8, 224, 224)
    weights = [each.weight for each in model.layers.modules() if isinstance(each, nn.Linear)]
    weights.append(model.patch_embed.weight.flatten(1))
    inputs = {weight.shape[1]: torch.randn(LENGTH, weight.shape[1]) for weight in weights}

    def products(multiply: Callable[[Tensor, Tensor], Tensor]) -> None:
        for weight in weights:
            multiply(inputs[weight.shape[1]], weight)

    jobs = {
        "the model": partial(model, clip),
        "its matrix products, as it does them": partial(products, linear),
        "the same by F.linear": partial(products, F.linear),
    }
    ratios("tiny, 8 frames", jobs, 12)


def step() -> None:
    model, clip = create_model("videomamba-tiny"), torch.randn(1, 3, 8, 224, 224)
    optimiser = torch.optim.AdamW(model.parameters(), fused=True)

    def train() -> None:
        optimiser.zero_grad()
        F.cross_entropy(model(clip), torch.tensor([0])).backward()
        optimiser.step()

    jobs = {
        "forward, without gradients": torch.inference_mode()(partial(model, clip)),
        "forward, in training": partial(model, clip),
        "forward, backward and AdamW": train,
    }
    ratios("tiny, 8 frames", jobs, 8)


@torch.inference_mode()
def length() -> None:
    mamba, attention = (make().eval() for make in MODELS.values())
    short, long = (torch.randn(1, 3, frames, 224, 224) for frames in (8, 64))
    jobs = {
        "VideoMamba-Ti, one clip": partial(mamba, long),
        "VideoMamba-Ti, eight clips of 8": lambda: [mamba(short) for _ in range(8)],
        "joint attention, one clip": partial(attention, long),
    }
    ratios("64 frames", jobs, 3)


@torch.inference_mode()
def once(name: str, frames: int) -> None:
    """Print one model's best time. `scaling` runs this in a process of its own, for its memory."""
    model = MODELS[name]().eval()
    model(torch.randn(1, 3, 1, 224, 224))
    job = partial(model, torch.randn(1, 3, frames, 224, 224))
    print(best_seconds({name: job}, 4 if frames <= 16 else 2 if frames <= 64 else 1)[name])


def scaling() -> None:
    import matplotlib.pyplot as plt

    counts = {"VideoMamba-Ti": (8, 16, 32, 64, 128, 256, 512), "joint attention": (8, 16, 32, 64)}
    figure, (time_axes, memory_axes) = plt.subplots(1, 2, figsize=(9, 3.2), layout="constrained")
    rows = []
    for name, frames in counts.items():
        code = f"from benchmarks.videomamba import once; once({name!r}, {{}})"
        runs = [run([sys.executable, "-c", code.format(count)]) for count in frames]
        seconds, peaks = [float(each.stdout) for each in runs], [each.peak_mb for each in runs]
        time_axes.loglog(frames, seconds, "o-", label=name)
        memory_axes.semilogx(frames, peaks, "o-")
        for count, took_s, peak in zip(frames, seconds, peaks, strict=True):
            rows.append(
                [name, count, f"{took_s:.2f}", f"{1e3 * took_s / count:.0f}", f"{peak:.0f}"]
            )
    table(["model", "frames", "seconds", "ms a frame", "peak MB"], rows)

    for axes, label in (
        (time_axes, "seconds a clip"),
        (memory_axes, "peak memory of the process, MB"),
    ):
        axes.set_xticks(counts["VideoMamba-Ti"], counts["VideoMamba-Ti"])
        axes.set(xlabel="frames of 224 × 224", ylabel=label)
        axes.minorticks_off()
        axes.grid(alpha=0.3)
    memory_axes.set_ylim(bottom=0)
    time_axes.yaxis.set_major_formatter("{x:g}")
    time_axes.legend()
    figure.savefig(ROOT / "docs" / "scaling.png", dpi=110)


@torch.inference_mode()
def rope() -> None:
    x, coordinates = torch.randn(1, 32, 18400, 128), torch.rand(3, 18400) * 1000

    def sliced() -> Tensor:
        parts = []
        for part, position in zip(x.split([64, 32, 32], -1), coordinates, strict=True):
            half = part.shape[-1] // 2
            phases = (position[:, None] * 10000 ** (-torch.arange(half) / half)).repeat(1, 2)
            turned = torch.cat([-part[..., half:], part[..., :half]], -1)
            parts.append(part * phases.cos() + turned * phases.sin())
        return torch.cat(parts, -1)

    jobs = {
        "RoPE3D": partial(RoPE3D(128), x, *coordinates),
        "slice, rotate and concatenate": sliced,
    }
    ratios("[1, 32, 18400, 128]", jobs, 4)


def gpu() -> None:
    if not torch.cuda.is_available():
        return print("\nNo GPU here: its figures are not measured.")
    print(torch.cuda.get_device_name())
    _scan_on_gpu()
    for count, frames in ((8, 16), (8, 64), (2, 256), (1, 512)):
        _models_on_gpu(torch.randn(count, 3, frames, 224, 224, device="cuda"))


def _gpu_ratios(title: str, jobs: dict[str, Callable[[], object]]) -> None:
    def finished(job: Callable[[], object]) -> None:
        job()
        torch.cuda.synchronize()

    ratios(title, {name: partial(finished, job) for name, job in jobs.items()}, 4)


def _scan_on_gpu() -> None:
    def sequence(width: int) -> Tensor:  # with channels innermost, as the model has them
        values = torch.randn(8, 64 * 196 + 1, width, device="cuda", dtype=torch.bfloat16)
        return values.mT.requires_grad_()

    u, delta, z, B, C = sequences = [*map(sequence, (CHANNELS, CHANNELS, CHANNELS, STATE, STATE))]
    A, D = (each.cuda() for each in scan_inputs(1)[2::3])
    y = (forward := partial(selective_scan, u, delta, A, B, C, D, z, delta_softplus=True))()
    jobs = {
        "reading u, Δ and z, writing y": partial(torch.addcmul, u, delta, z),
        "scan, forward": forward,
        "scan, backward": partial(torch.autograd.grad, y, sequences, z, retain_graph=True),
    }
    _gpu_ratios(
        "10 calls, 8 × 64 frames", {n: partial(timeit, job, number=10) for n, job in jobs.items()}
    )


def _models_on_gpu(clips: Tensor) -> None:
    def unfused(model: nn.Module) -> None:
        with sdpa_kernel(SDPBackend.MATH):
            for clip in halved.split(1):
                model(clip)

    def both_ways(model: nn.Module) -> None:
        with torch.autocast("cuda", torch.bfloat16):
            loss = model(clips).sum()
        loss.backward()

    title, halved = f"{len(clips)} × {clips.shape[2]} frames", clips.bfloat16()
    models = {name: make().cuda().bfloat16().eval() for name, make in MODELS.items()}
    jobs = {name: partial(model, halved) for name, model in models.items()}
    if clips.shape[2] <= 64:
        jobs["the same, unfused"] = partial(unfused, models["joint attention"])
    with torch.inference_mode():
        _gpu_ratios(title, jobs)
    jobs = {name: partial(both_ways, make().cuda()) for name, make in MODELS.items()}
    _gpu_ratios(f"{title}, forward and backward", jobs)


if __name__ == "__main__":
    main([parity, scan, floor, step, length, scaling, rope, gpu])
