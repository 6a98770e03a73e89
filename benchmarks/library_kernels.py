"""Runs other people's Triton kernels through their public functions, at realistic sizes.

    python benchmarks/library_kernels.py LIBRARY [--configs FILE]

It needs an NVIDIA GPU, PyTorch, and liger-kernel, fla-core, transformers or sageattention.
`--configs` names a JSON file with the config that each autotuner chose before, which spares
compiling the others.
"""

import argparse
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from triton.runtime.autotuner import Autotuner

Step = Callable[[], list[torch.Tensor]]


def random(*shape: int, dtype: torch.dtype = torch.bfloat16) -> torch.Tensor:
    return torch.randn(shape, device="cuda", dtype=dtype)


def trained(function: Callable, *inputs: torch.Tensor) -> Step:
    """Gives a step that runs forward and backward. Some kernels overwrite what they are given."""
    gradients: list[torch.Tensor] = []

    def step() -> list[torch.Tensor]:
        leaves = [each.detach().requires_grad_() for each in inputs]
        given = function(*(each.clone() for each in leaves))
        outputs = [e for e in (given if isinstance(given, tuple) else [given]) if e is not None]
        gradients[:] = gradients or map(torch.randn_like, outputs)
        found = torch.autograd.grad(outputs, leaves, [each.clone() for each in gradients])
        return [*(each.detach() for each in outputs), *found]

    return step


def liger(n: int) -> list[Step]:
    from liger_kernel.transformers import functional as f

    labels, (cos, sin) = torch.randint(50304, (1024 * n,), device="cuda"), random(2, 1, 4096, 128)
    queries, keys = (random(2 * n, 4096, heads, 128).transpose(1, 2) for heads in (32, 8))
    return [
        trained(lambda *x: f.liger_rms_norm(*x, 1e-6), random(8192 * n, 4096), random(4096)),
        trained(lambda *x: f.liger_layer_norm(*x, 1e-6), random(16384 * n, 1536), *random(2, 1536)),
        trained(f.liger_swiglu, *random(2, 2048 * n, 11008)),
        trained(f.liger_geglu, *random(2, 2048 * n, 14336)),
        trained(lambda *x: f.liger_rope(*x, cos, sin), queries, keys),
        trained(lambda x: f.liger_cross_entropy(x, labels), random(1024 * n, 50304)),
        trained(
            lambda *x: f.liger_group_norm(*x, 256, 32, 1e-6),
            random(32 * n, 256, 4096),
            *random(2, 256),
        ),
    ]


def fla(n: int) -> list[Step]:
    from fla.ops.gated_delta_rule import chunk_gated_delta_rule
    from fla.ops.gla import chunk_gla

    shape, log_sigmoid = (2 * n, 4096, 16, 128), torch.nn.functional.logsigmoid
    decay, beta = log_sigmoid(random(*shape[:3], dtype=torch.float32)), random(*shape[:3]).sigmoid()
    delta_rule = partial(chunk_gated_delta_rule, use_qk_l2norm_in_kernel=True)
    return [
        trained(delta_rule, *random(3, *shape), decay, beta),
        trained(chunk_gla, *random(3, *shape), log_sigmoid(random(*shape)) / 16),
    ]


def inductor(n: int) -> list[Step]:
    from transformers import LlamaConfig, LlamaForCausalLM

    sizes = {"hidden_size": 2048, "intermediate_size": 5632, "num_key_value_heads": 4}
    config = LlamaConfig(num_hidden_layers=1, num_attention_heads=32, use_cache=False, **sizes)
    model = torch.compile(LlamaForCausalLM(config).cuda().bfloat16())
    tokens = torch.randint(32000, (2 * n, 1024), device="cuda")

    def step() -> list[torch.Tensor]:
        loss = model(tokens, labels=tokens).loss
        return [loss.detach(), *torch.autograd.grad(loss, list(model.parameters()))]

    return [step]


def sage(n: int) -> list[Step]:
    from sageattention import sageattn

    def attention(width: int, is_causal: bool) -> Step:
        q, k, v = (random(2 * n, 16, 4096, width, dtype=torch.float16) for _ in range(3))
        return lambda: [sageattn(q, k.clone(), v, is_causal=is_causal)]

    return [attention(128, is_causal=True), attention(64, is_causal=False)]


LIBRARIES = {each.__name__: each for each in (liger, fla, inductor, sage)}


def program(library: str, batches: int = 1) -> Step:
    """Every program of one size has the same inputs. It has run once, to compile and autotune."""
    torch.manual_seed(0)
    steps = LIBRARIES[library](batches)

    def run() -> list[torch.Tensor]:
        return [tensor for step in steps for tensor in step()]

    run()
    torch.cuda.synchronize()
    return run


def keep_only(chosen: dict[str, str]) -> None:
    prune = Autotuner.prune_configs

    def pruned(tuner: Autotuner, arguments: dict) -> list:
        configs = prune(tuner, arguments)
        return [e for e in configs if str(e) == chosen.get(tuner.base_fn.__name__)] or configs

    Autotuner.prune_configs = pruned


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("library", choices=LIBRARIES)
    parser.add_argument("--configs", type=Path)
    arguments = parser.parse_args()
    if arguments.configs:
        keep_only(json.loads(arguments.configs.read_text()))
    program(arguments.library)


if __name__ == "__main__":
    main()
