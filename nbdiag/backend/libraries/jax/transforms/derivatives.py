"""`grad` and its kin."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

from nbdiag.backend.libraries.jax import trees
from nbdiag.backend.libraries.jax.promotion import canonical
from nbdiag.backend.libraries.jax.transforms.base import Transform, as_array, as_arrays, call, reshaped, transform_of
from nbdiag.backend.naming import name, source_of
from nbdiag.backend.rules.arguments import listed
from nbdiag.backend.rules.dialect import ArrayLibrary
from nbdiag.backend.rules.dtypes import kind_of
from nbdiag.backend.values import Spec, Unknown, show
from nbdiag.backend.violation import Advice, Blame, Keyword, Remedy, Rename, Rewrite, Violation


def not_scalar(subject: str, output: Spec, remedies: Sequence[Remedy] = ()) -> Violation:
    """`subject` names the function that returned `output`. Without `remedies`, it gets those that fit any function."""
    general: list[Remedy]
    if output.size == 1:
        taking = f"{{x}}[{', '.join('0' * output.ndim)}]"
        general = [Rewrite("return its one value", output, taking), Advice("return its one value, with `.squeeze()`")]
    else:
        general = [
            Rewrite("if this is a loss, reduce it to one value", output, "{x}.mean()"),
            Advice("if this is a loss, reduce it to one value with `mean` or `sum`"),
            Advice("for the derivative of every output, use `jacobian` in place of `grad`", always=True),
        ]
    return Violation(
        "gradient",
        f"{subject} returns shape {show(output.shape)}, but `grad` needs a scalar",
        f"a gradient is defined for a function with one output value, shape (), not {show(output.shape)}",
        sizes=output.dims,
        topic="gradient",
        remedies=remedies or general,
        steps=[(output, f"the result of {subject} is computed at {{place}}, with shape {show(output.shape)}")],
    )


def not_one_output(subject: str, returned: str, remedies: Sequence[Remedy]) -> Violation:
    return Violation(
        "gradient",
        f"{subject} returns {returned}, but `grad` needs a scalar",
        "a gradient is defined for a function with one output value, shape ()",
        topic="gradient",
        remedies=remedies if returned != "None" else [Advice(f"check that {subject} ends in a `return`")],
    )


def integer_input(subject: str, leaf: Any, dtype: str | None, wants: str | None) -> Violation:
    """`leaf` is the input that is not a float, if it is known."""
    source = source_of(leaf)
    remedies: list[Remedy] = [Advice("pass floats, or differentiate with respect to another argument")]
    if isinstance(leaf, int) and source:
        remedies.insert(0, Rewrite("make it a float", leaf, f"{source}.0" if source.isdigit() else "float({x})"))
    found = dtype
    if isinstance(leaf, int):
        found = "an int" if source == str(leaf) else f"the int {leaf}"
    return Violation(
        "dtype",
        f"{name(leaf, f'the input of {subject}')} is {found}, but a derivative needs a float input",
        f"{subject} can be differentiated only with respect to floats, such as {wants}, and got {dtype}",
        blame=[] if leaf is None else [Blame(leaf, wants=wants)],
        topic="gradient",
        remedies=remedies,
    )


def is_elementwise(output: Spec, varied: Any, args: Sequence[Any]) -> bool:
    """Whether the function seems to have been applied to each element of its one array, the one that is varied."""
    arrays = [array for array in trees.arrays_in(args) if array.shape != ()]
    return len(arrays) == 1 and arrays[0] is varied and varied.shape == output.shape


class Derivative(Transform):
    """Runs the function, and leaves `_derive` to make the derivatives from its inputs and its output."""

    def __init__(
        self,
        library: ArrayLibrary,
        fun: Any,
        argnums: Any = 0,
        has_aux: Any = False,
        holomorphic: Any = False,
        allow_int: Any = False,
    ) -> None:
        super().__init__(library, fun)
        self.argnums, self.has_aux = argnums, has_aux
        self.allow_int = allow_int
        self.output: Any = None  # of the latest call

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        positions = [range(len(args))[position] for position in listed(self.argnums)]
        for leaf in () if self.allow_int else trees.leaves([args[position] for position in positions]):
            array = as_array(self.library, leaf)
            if isinstance(array, Spec) and kind_of(array.dtype) in ("bool", "int"):
                raise integer_input(self.subject, leaf, array.dtype, canonical("float64"))
        args = tuple(as_arrays(self.library, arg) if at in positions else arg for at, arg in enumerate(args))
        output, aux = self._split(call(self.fun, *args, **kwargs))
        self.output = output
        inputs = args[positions[0]] if isinstance(self.argnums, int) else tuple(args[at] for at in positions)
        return self._pack(output, self._derive(as_arrays(self.library, output), inputs, args), aux)

    def _split(self, result: Any) -> tuple[Any, Any]:
        returned = trees.structure(result)
        if not self.has_aux or returned is None:
            return result, Unknown()
        if isinstance(result, tuple | list) and len(result) == 2:
            return result[0], result[1]
        raise Violation(
            "gradient",
            f"{self.subject} returns {returned}, but `has_aux=True` needs a pair",
            "with has_aux the function must return (value, extras)",
            topic="gradient",
            remedies=[Advice("return the extras as one second item, or leave out `has_aux`")],
        )

    def _derive(self, output: Any, inputs: Any, args: Sequence[Any]) -> Any:
        raise NotImplementedError

    def _pack(self, output: Any, derivatives: Any, aux: Any) -> Any:
        return (derivatives, aux) if self.has_aux else derivatives


class Grad(Derivative):
    name = "grad"

    def _derive(self, output: Any, inputs: Any, args: Sequence[Any]) -> Any:
        if trees.branches(output) is not None and (returned := trees.structure(output)):
            raise not_one_output(self.subject, returned, self._for_several(output))
        if isinstance(output, Spec) and output.shape:
            violation = not_scalar(self.subject, output, self._for_array(output, inputs, args))
            if isinstance(transform_of(self.fun), Grad):
                violation.steps.insert(0, (self.op, "the gradient of a gradient is taken at {place}"))
            raise violation
        if isinstance(output, Spec) and kind_of(output.dtype) in ("bool", "int"):
            raise self._not_float(output)
        return trees.mapped(lambda leaf: _derivative_of(leaf, ()), inputs)

    def _for_several(self, output: Any) -> list[Remedy]:
        advice = Advice("return (value, extras) and pass `has_aux=True`, which hands the extras back too")
        if self.has_aux or not isinstance(output, tuple) or len(output) != 2:
            return [advice]
        return [
            Keyword("pass `has_aux`, and unpack the second item beside the result", self.op, "has_aux", "True"),
            advice,
        ]

    def _for_array(self, output: Spec, inputs: Any, args: Sequence[Any]) -> list[Remedy]:
        if isinstance(inner := transform_of(self.fun), Grad):
            text = "for the second derivatives, take the `jacobian` of the gradient, which is the `hessian`"
            direct = Rewrite(
                "for the second derivatives, use `hessian`", self.op, f"{{module:jax}}.hessian({inner.source})"
            )
            return [Rename(text, self.op, "jacobian"), *([direct] if inner.source else []), Advice(text)]
        if output.size == 1 or not is_elementwise(output, inputs, args):
            return []
        text = "for the derivative at each element, wrap the gradient in `vmap`"
        otherwise = Advice(
            "for a loss, reduce the result with `mean` or `sum`; for a matrix, use `jacobian`", always=True
        )
        return [Rewrite(text, self.op, "{module:jax}.vmap({x})"), Advice(text), otherwise]

    def _not_float(self, output: Spec) -> Violation:
        return Violation(
            "gradient",
            f"{self.subject} returns {output.dtype}, but `grad` needs a float scalar",
            "counts, comparisons and `argmax` have no gradient",
            topic="gradient",
            remedies=[Advice("differentiate a smooth loss, and hand a metric back with `has_aux=True`")],
            steps=[(output, f"the result of {self.subject} is computed at {{place}}, as {output.dtype}")],
        )


class ValueAndGrad(Grad):
    name = "value_and_grad"

    def _pack(self, output: Any, derivatives: Any, aux: Any) -> Any:
        value = as_arrays(self.library, output)
        return (value, aux) if self.has_aux else value, derivatives


class Jacobian(Derivative):
    name = "jacobian"
    order: ClassVar[int] = 1

    def _derive(self, output: Any, inputs: Any, args: Sequence[Any]) -> Any:
        for _ in range(self.order):
            output = jacobian_of(output, inputs)
        return output


class Hessian(Jacobian):
    name = "hessian"
    order = 2


def jacobian_of(output: Any, inputs: Any) -> Any:
    """The tree of the output, with the tree of the inputs at each leaf."""

    def blocks(part: Any) -> Any:
        if not isinstance(part, Spec) or part.shape is None:
            return Unknown()
        return trees.mapped(lambda leaf: _derivative_of(leaf, part.shape, part.dtype), inputs)

    return trees.mapped(blocks, output)


def _derivative_of(leaf: Any, leading: Any, dtype: str | None = "same") -> Any:
    """The dtype is left unknown where forward and reverse mode would disagree on it."""
    is_plain = isinstance(leaf, Spec) and kind_of(leaf.dtype) == "float" and dtype in ("same", leaf.dtype)
    return reshaped(leaf, lambda shape: (*leading, *shape), dtype=leaf.dtype if is_plain else None)
