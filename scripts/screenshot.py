"""Make the README's screenshot in real JupyterLab. Run it as `python -m scripts.screenshot`."""

import argparse
import tempfile
from pathlib import Path

from scripts.notebooks import ROOT
from tests.support.jupyterlab import jupyterlab, notebook_of

CELLS = (
    "%load_ext nbdiag\nimport numpy as np",
    "images = np.ones((32, 28, 28))\nbrightness = images.mean(axis=(1, 2))",
    "centred = images - brightness",
)
WITHOUT_CONTROLS = ".jp-cell-toolbar, .jp-Collapser { visibility: hidden } .jp-Cell { box-shadow: none !important }"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--theme", choices=["Light", "Dark"], default="Light")
    parser.add_argument("--output", type=Path, default=ROOT / "docs" / "screenshot.png")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder, jupyterlab(Path(folder), scale=1.5) as lab:
        lab.set_theme(options.theme)
        lab.open("example.ipynb", notebook_of(*CELLS))
        lab.run_all()
        lab.cells.last.locator(".nbdiag").wait_for()
        lab.page.add_style_tag(content=WITHOUT_CONTROLS)
        first, last = lab.cells.first.bounding_box(), lab.cells.last.bounding_box()
        lab.page.screenshot(path=options.output, clip=first | {"height": last["y"] + last["height"] - first["y"]})
    print(f"Saved {options.output}")


if __name__ == "__main__":
    main()
