"""KernelBench's layout: Model is the reference, and ModelNew fuses its bias and ReLU into one Triton kernel."""

import torch
import triton
import triton.language as tl

batch_size = 67
in_features = 83
out_features = 45
BLOCK = 256


class Model(torch.nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.linear = torch.nn.Linear(inputs, outputs)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.relu(self.linear(x))


@triton.jit
def add_bias_and_clamp(values: tl.tensor, bias: tl.tensor, count: int, columns: int, BLOCK: tl.constexpr) -> None:
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    total = tl.load(values + at, mask=at < count) + tl.load(bias + at % columns)
    tl.store(values + at, tl.maximum(total, 0.0), mask=at < count)


class ModelNew(Model):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        result = x @ self.linear.weight.T
        grid = (triton.cdiv(result.numel(), BLOCK),)
        add_bias_and_clamp[grid](result, self.linear.bias, result.numel(), result.shape[1], BLOCK=BLOCK)
        return result


def get_inputs() -> list[torch.Tensor]:
    return [torch.rand(batch_size, in_features)]


def get_init_inputs() -> list[int]:
    return [in_features, out_features]
