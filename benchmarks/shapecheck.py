"""Time cells with and without `%%shapecheck`, and a dry run on a huge array against one on a tiny array."""

import contextlib
import importlib.util
import io
import os
import platform
import time

os.environ.update(OMP_NUM_THREADS="1", NBDIAG_RAISE="1")

from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

ROUNDS = 9
LOOPS = {
    "scalar loop": ("", "total = 0\nfor i in range(3_000_000):\n    total += i * i % 7\n"),
    "small-array loop": (
        "import numpy as np\nw, b = np.eye(8) / 2, np.ones(8)\ndef step(x):\n    h = x @ w + b\n    return np.tanh(h)",
        "x = np.ones((4, 8))\nfor i in range(150_000):\n    x = step(x)\n",
    ),
    "torch training loop": (
        """import torch
from torch import nn
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.hidden, self.head = nn.Linear(32, 64), nn.Linear(64, 10)
    def forward(self, x):
        x = torch.relu(self.hidden(x))
        return self.head(x)
net, x, y = Net(), torch.randn(64, 32), torch.randint(10, (64,))
optimizer = torch.optim.SGD(net.parameters(), lr=0.01)""",
        """for i in range(2_000):
    optimizer.zero_grad()
    loss = nn.functional.cross_entropy(net(x), y)
    loss.backward()
    optimizer.step()
""",
    ),
}
DRY = "%%shapecheck --dry\ncentred = {0} - {0}.mean(axis=0)\ngram = centred.T @ centred\nboth = np.stack([gram, {0}])\n"


def least_times(shell, *cells):
    """The least CPU time of each cell, taking turns so that all meet the same load."""
    times = [[] for _ in cells]
    for _ in range(ROUNDS):
        for cell, taken in zip(cells, times, strict=True):
            with contextlib.redirect_stdout(io.StringIO()):
                start = time.process_time()
                shell.run_cell(cell, store_history=True).raise_error()
                taken.append(time.process_time() - start)
    return map(min, times)


def main():
    shell = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    shell.extension_manager.load_extension("nbdiag")
    print(f"Python {platform.python_version()}, least CPU time of {ROUNDS} rounds")
    for name, (setup, cell) in LOOPS.items():
        if "torch" not in name or importlib.util.find_spec("torch"):
            shell.run_cell(setup, store_history=True)
            plain, checked = least_times(shell, cell, f"%%shapecheck\n{cell}")
            print(f"{name:20}  plain {plain * 1000:6.0f} ms  checked {checked * 1000:6.0f} ms  {checked / plain:.2f}x")
    shell.run_cell("tiny, huge = (np.broadcast_to(0.0, (n, n)) for n in (10, 10**6))", store_history=True)
    tiny, huge = least_times(shell, DRY.format("tiny"), DRY.format("huge"))
    print(f"{'dry run':20}  10 x 10 {tiny * 1000:.2f} ms  10^6 x 10^6 {huge * 1000:.2f} ms  {huge / tiny:.2f}x")


if __name__ == "__main__":
    main()
