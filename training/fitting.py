"""The training loop. It saves as it goes, and takes up where it stopped with the same result."""

import time
from pathlib import Path

import torch

from examples import Banks
from layers import Chain
from level import Level
from remover import Remover

RATES = 6e-3, 1.5e-3  # of learning: for the matrices, and for the rest
ROUNDED_SHARE = 0.05  # of the steps, at the end
STEPS_A_CHECKPOINT = 1000


def begin_rounding(network: Level | Remover, banks: Banks) -> None:
    """Choose the 8-bit steps from one large batch."""
    chains = [module for module in network.modules() if isinstance(module, Chain)]
    for chain in chains:
        chain.calibrating = True
    with torch.no_grad():
        network.loss(banks, 512)


def fit(network: Level | Remover, banks: Banks, steps: int, checkpoint: Path) -> None:
    chains = [module for module in network.modules() if isinstance(module, Chain)]
    matrices = [layer.weight for chain in chains for layer in chain.layers][:-1]
    others = [p for p in network.parameters() if all(p is not matrix for matrix in matrices)]
    optimisers = [
        torch.optim.Muon(matrices, lr=RATES[0], weight_decay=0.02),
        torch.optim.Adam(others, lr=RATES[1]),
    ]
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        done = saved["done"]
        torch.set_rng_state(saved["random"])
        for part, state in zip([network, *optimisers], saved["states"], strict=True):
            part.load_state_dict(state)

    total, began = 0.0, time.monotonic()
    for step in range(done, steps):
        if step >= (1 - ROUNDED_SHARE) * steps and not chains[0].is_rounded():
            begin_rounding(network, banks)
        loss = network.loss(banks)
        network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        for optimiser in optimisers:
            pace = min((step + 1) / 100, 1, 1.25 * (1 - step / steps))
            optimiser.param_groups[0]["lr"] = optimiser.defaults["lr"] * pace
            optimiser.step()
        total += loss.item()
        if (step + 1) % STEPS_A_CHECKPOINT == 0 or step + 1 == steps:
            states = [part.state_dict() for part in [network, *optimisers]]
            partial = checkpoint.with_suffix(".partial")
            torch.save(
                {"done": step + 1, "random": torch.get_rng_state(), "states": states}, partial
            )
            partial.replace(checkpoint)
            mean, seconds = total / (step + 1 - done), time.monotonic() - began
            print(
                f"{checkpoint.stem}: step {step + 1} of {steps}, loss {mean:.4f}, {seconds:.0f} s",
                flush=True,
            )
            done, total = step + 1, 0.0
