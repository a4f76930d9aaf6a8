"""Convolution and pooling: the arithmetic of a window that slides over the spatial axes."""

from __future__ import annotations

from typing import NamedTuple

from nbdiag.backend.library import Library
from nbdiag.backend.rules.neural.channels import Layout, require_channels, require_rank
from nbdiag.backend.rules.neural.expectation import Takes
from nbdiag.backend.values import Spec, show
from nbdiag.backend.violation import Advice, Blame, Violation


class Slide(NamedTuple):
    """How a window moves along one axis. No `padding` means as much as keeps one output per stride."""

    kernel: int
    stride: int = 1
    padding: tuple[int, int] | None = (0, 0)
    dilation: int = 1
    round_up: bool = False

    @property
    def span(self) -> int:
        return self.dilation * (self.kernel - 1) + 1

    def positions(self, size: int) -> int:
        if self.padding is None:
            return -(-size // self.stride)
        room = size + sum(self.padding) - self.span
        if not self.round_up:
            return room // self.stride + 1
        steps = -(-room // self.stride)
        return steps + (steps * self.stride < size + self.padding[0])

    def spread(self, size: int) -> int:
        """The size after a transposed convolution, before any padding of the output."""
        if self.padding is None:
            return size * self.stride
        return (size - 1) * self.stride + self.span - sum(self.padding)


Window = tuple[Slide, ...]


def convolve(library: Library, x: Spec, takes: Takes, filters: int | None, window: Window, layout: Layout) -> Spec:
    require_channels(library, x, takes, layout)
    return _slide(x, takes.owner, filters, window, layout)


def convolve_transposed(
    library: Library, x: Spec, takes: Takes, filters: int | None, window: Window, layout: Layout, extra: tuple[int, ...]
) -> Spec:
    """`extra` is the padding added to the output."""
    require_channels(library, x, takes, layout)
    sizes = [x.dims[axis] for axis in layout.spatial_axes(x)]
    spatial = [
        None if size is None else slide.spread(size) + more
        for size, slide, more in zip(sizes, window, extra, strict=True)
    ]
    return layout.arrange(x, filters, tuple(size if size and size > 0 else None for size in spatial))


def pool(library: Library, x: Spec, owner: object, window: Window, layout: Layout) -> Spec:
    require_rank(library, x, Takes(None, owner), layout)
    return _slide(x, owner, x.dims[layout.channel_axis(x)], window, layout)


def _slide(x: Spec, owner: object, channels: int | None, window: Window, layout: Layout) -> Spec:
    spatial: list[int | None] = []
    for axis, role, slide in zip(layout.spatial_axes(x), layout.spatial_names, window, strict=True):
        size = x.dims[axis]
        if size is not None and slide.positions(size) < 1:
            padded = size + sum(slide.padding or ())
            raise Violation(
                "shape",
                f"{x} has a {role} of {size}, too small for the window of {owner}, which spans {slide.span}",
                f"axis {axis} of {show(x.shape)} needs at least {slide.span} with its padding, and has {padded}",
                blame=[Blame(x, axis, slide.span - padded + size)],
                sizes=[size, padded, slide.span],
                topic="layer",
                remedies=[Advice("use a larger input, a smaller kernel, more padding, or fewer layers that shrink it")],
            )
        spatial.append(None if size is None else slide.positions(size))
    return layout.arrange(x, channels, tuple(spatial))
