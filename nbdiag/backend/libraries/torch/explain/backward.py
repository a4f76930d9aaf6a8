"""Errors of the backward pass, whose cause is an op of the forward pass."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from nbdiag.backend.failure import Failure, Step
from nbdiag.backend.libraries.torch.explain.messages import amended, sizes_in
from nbdiag.backend.libraries.torch.gradients import not_in_graph
from nbdiag.backend.libraries.torch.nn.losses import Loss
from nbdiag.backend.libraries.torch.nn.module import Module
from nbdiag.backend.libraries.torch.operands import tensors_in
from nbdiag.backend.libraries.torch.tables import IN_PLACE
from nbdiag.backend.libraries.torch.training import Optimizer
from nbdiag.backend.naming import counted, name
from nbdiag.backend.rules.dtypes import kind_of
from nbdiag.backend.values import Spec, show
from nbdiag.backend.violation import Advice, Blame, Keyword, Remedy, Rewrite, Violation


def _quoted(step: Step) -> str:
    """The step's source, for a sentence that is formatted later."""
    return f"`{_escaped(step.source)}`"


def _escaped(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def _forward_pass(failure: Failure) -> Sequence[Step]:
    return failure.history(failure.args[0]) if failure.args else ()


def _output(failure: Failure) -> str:
    return name(failure.args[0], "the loss") if failure.args else "the loss"


def _producer(steps: Sequence[Step], value: Any) -> Step | None:
    return next((step for step in steps if any(x is value for x in tensors_in(step.result))), None)


def _op_name(step: Step) -> str:
    """In the form of a grad_fn's name, in lower case."""
    op = type(step.callee).__name__ if isinstance(step.callee, Module) else step.op
    return re.sub(r"^__i|_", "", op).lower()


def changed_in_place(failure: Failure) -> Violation:
    found = re.search(r"\[[\w.]+ (\[.*?\])\](?:, which is output \d+ of (\w+?)(?:Backward\d*)?,)?", failure.message)
    shape, maker = (sizes_in(found[1]), found[2]) if found else (None, None)
    violation = Violation(
        "gradient",
        f"a tensor of {show(shape)} that {_output(failure)} needs for its gradient was changed in place",
        "an op saved it for the backward pass, and an in-place op then overwrote it",
        topic="backward",
        remedies=[
            Advice("replace in-place ops (`+=`, `x[i] = …`, `add_`, `inplace=True`) with ones that make a new tensor")
        ],
    )
    earlier = failure.earlier()[::-1]
    writes = [step for step in earlier if _writes_in_place(step) and step.args[0].shape == shape]
    if culprit := _likeliest_write(writes, earlier, (maker or "").lower()):
        _blame_write(violation, culprit, _producer(earlier, culprit.args[0]))
    elif update := _update_since_forward(failure, shape):
        violation.headline = f"`{update.source}` changed weights in place that {_output(failure)} still needs"
        violation.requirement = f"its forward pass saved a tensor of {show(shape)} before that in-place update"
        violation.steps = [(update, f"{_quoted(update)} at {{place}} ran between that forward pass and this backward")]
        violation.remedies = [
            Advice("call `backward` before the update, run the forward pass again, or `.detach()` what is reused")
        ]
    return violation


def _writes_in_place(step: Step) -> bool:
    asked = step.kwargs.get("inplace") is True or (isinstance(step.callee, Module) and step.callee.inplace is True)
    return (asked or step.op in IN_PLACE) and bool(step.args) and isinstance(step.args[0], Spec)


def _likeliest_write(writes: Sequence[Step], earlier: Sequence[Step], maker: str) -> Step | None:
    """The message names the op that made the tensor, or the last one that changed it."""
    for step in writes:
        if (producer := _producer(earlier, step.args[0])) and _op_name(producer) == maker:
            return step
    named = [step for step in writes if maker in (_op_name(step), "copyslices" * (step.op == "__setitem__"))]
    attached = [step for step in writes if step.args[0].requires_grad is not False]
    for candidates in (named, attached, writes):
        if len({step.source for step in candidates}) == 1:
            return candidates[0]
    return None


def _blame_write(violation: Violation, write: Step, producer: Step | None) -> None:
    changed = f"the result of `{producer.source}`" if producer and producer.source != write.source else "a tensor"
    violation.headline = f"`{write.source}` overwrote {changed}, which the backward pass needs"
    violation.requirement = f"that {show(write.args[0].shape)} tensor was saved for a gradient before the in-place op"
    violation.steps = [(write, f"{_quoted(write)} changed it in place at {{place}}")]
    if producer and producer.source != write.source:
        violation.steps.append((producer, f"{_quoted(producer)} made it at {{place}}"))
    violation.remedies[:0] = _out_of_place(write)


def _out_of_place(write: Step) -> list[Remedy]:
    text = "make a new tensor instead"
    if write.op not in IN_PLACE:
        return [Keyword(text, write.callee if isinstance(write.callee, Module) else write, "inplace", "False")]
    if augmented := re.fullmatch(r"([\w.]+) *([-+*/])= *(.+)", write.source):
        target, symbol, value = augmented.groups()
        is_atom = symbol == "+" or re.fullmatch(r"[\w.]+", value)
        return [Rewrite(text, write, _escaped(f"{target} = {target} {symbol} {value if is_atom else f'({value})'}"))]
    if write.op == "__setitem__":
        return [Advice("collect the pieces in a list and `torch.stack` them, or assign into a `.clone()`")]
    return []


def _update_since_forward(failure: Failure, shape: tuple[int, ...] | None) -> Step | None:
    """An optimizer's step that came after a layer with weights of this size had run for this loss."""
    forward, earlier = _forward_pass(failure), failure.earlier()
    start = next((at for at, step in enumerate(earlier) if step in forward and _could_save_weights(step)), len(earlier))
    updates = [step for step in earlier[start:] if step.op == "step" and isinstance(step.callee, Optimizer)]
    return updates[-1] if updates and shape else None


def _could_save_weights(step: Step) -> bool:
    return isinstance(step.callee, Module) and any(x.requires_grad is not False for x in tensors_in(step.result))


def graph_cut(failure: Failure) -> Violation | None:
    if not failure.tensors:
        return None
    violation, steps = not_in_graph(failure.tensors[0]), _forward_pass(failure)
    if cut := next(filter(_leaves_graph, steps), None):
        reason, advice = _why_cut(cut)
        violation.requirement = f"`{cut.source}` cut it off from the weights: {reason}"
        violation.steps = [(cut, f"{_quoted(cut)} left the graph at {{place}}")]
        violation.remedies = [Advice(advice)]
    return violation


def _leaves_graph(step: Step) -> bool:
    results = tensors_in(step.result)
    if step.op in ("item", "numpy", "tolist", "__float__", "float") and not results:
        return any(x.requires_grad for x in tensors_in(step.args))
    if not results or step.op.endswith("_like") or step.op.startswith("new_"):
        return False
    had_graph = any(x.requires_grad for x in tensors_in(step.args, step.kwargs)) or _has_weights(step.callee)
    return had_graph and step.result is not step.callee and any(x.requires_grad is False for x in results)


def _has_weights(callee: Any) -> bool:
    return isinstance(callee, Module) and any(module._weights() for module in callee._tree())


def _why_cut(step: Step) -> tuple[str, str]:
    results = tensors_in(step.result)
    if not results or step.op in ("detach", "data", "tensor", "Variable"):
        return (
            "it keeps the values and drops their history",
            "compute the loss from the tensor itself, with torch's ops",
        )
    if any(kind_of(x.dtype) in ("int", "bool") for x in results):
        return "its result is discrete, so it has no gradient", "give the loss the raw scores, or a softmax of them"
    if step.op == "sample":
        return "a sample has no gradient", "use `rsample`, or the sample's `log_prob`"
    return "it ran with gradients off or its weights frozen", "run it outside `no_grad`, with weights that require grad"


def second_pass(failure: Failure) -> Violation:
    violation = Violation(
        "gradient",
        f"{_output(failure)} depends on a graph that an earlier `backward` has already freed",
        "each backward pass needs a forward pass of its own",
        topic="backward",
        remedies=[Advice("call `.detach()` on what is carried over from the last step, or compute it anew each time")],
    )
    earlier, forward = failure.earlier(), _forward_pass(failure)
    passes = [step for step in earlier if step.op in ("backward", "grad") and step.args]
    for first in reversed(passes):
        freed = failure.history(first.args[0])
        shared = [step for step in forward if step in freed and _is_recorded(step)]
        if shared and failure.args and first.args[0] is failure.args[0]:
            violation.headline = f"{_output(failure)} has already been through `{first.op}`, which freed its graph"
            violation.steps = [(first, f"{_quoted(first)} ran at {{place}}")]
            violation.remedies = [Advice("compute the loss again, or add the losses up and call `backward` once")]
            break
        if shared:
            violation.requirement = f"it reuses the result of `{shared[0].source}`, which is still tied to that graph"
            violation.steps = _carried_steps(shared[0], forward, freed)
            break
    return violation


def _is_recorded(step: Step) -> bool:
    """Whether the step adds to the graph, rather than making a leaf."""
    takes_graph = _has_weights(step.callee) or any(x.requires_grad is not False for x in tensors_in(step.args))
    is_leaf = step.op in ("requires_grad_", "Parameter", "Variable")
    return takes_graph and not is_leaf and any(x.requires_grad is not False for x in tensors_in(step.result))


def _carried_steps(carried: Step, forward: Sequence[Step], freed: Sequence[Step]) -> list[tuple[Any, str]]:
    made = (carried, f"{_quoted(carried)} at {{place}} ran before that `backward`")
    outputs = tensors_in(carried.result)
    users = [step for step in forward if step not in freed and any(x in outputs for x in tensors_in(step.args))]
    return [
        made,
        *(
            (user, f"{_quoted(user)} at {{place}} uses its result again")
            for user in users[-1:]
            if user.source != carried.source
        ),
    ]


def unreduced_loss(failure: Failure) -> Violation | None:
    for step in _forward_pass(failure):
        reduction = step.callee.reduction if isinstance(step.callee, Loss) else step.kwargs.get("reduction")
        if failure.violation and isinstance(reduction, str) and reduction == "none":
            sentence = f'{_quoted(step)} at {{place}} has `reduction="none"`, so it gives a loss for each item'
            return amended(failure.violation, steps=[(step, sentence)])
    return None


def custom_backward(failure: Failure) -> Violation | None:
    found = re.search(
        r"[Ff]unction (\w+)Backward returned an (?:invalid gradient at index (\d+)|incorrect)(.*)", failure.message
    )
    if not found:
        return None
    function, position, detail = found.groups()
    if position is None:
        expected, got = sizes_in(detail)[:2]
        headline = f"`{function}.backward` returned {counted(got, 'gradient')}, but `forward` took {expected} inputs"
        advice = "return one value for each input of `forward`, and None for those that need no gradient"
    elif len(shapes := re.findall(r"\[.*?\]", detail)) == 2:
        got_shape, wanted = (show(sizes_in(shape)) for shape in shapes)
        headline = f"`{function}.backward` returned {got_shape} for input {position}, which is {wanted}"
        advice = "return the gradients in the order of the inputs, each in its input's shape"
    else:
        return None
    calls = [step for step in failure.earlier() if f"{function}.apply" in step.source]
    steps = [(step, f"{_quoted(step)} ran its forward pass at {{place}}") for step in calls[-1:]]
    requirement = "`backward` must give a gradient for each input of `forward`, in that input's shape"
    return Violation("gradient", headline, requirement, topic="backward", remedies=[Advice(advice)], steps=steps)


def unused_input(failure: Failure) -> Violation | None:
    inputs = tensors_in(failure.args[1:2], failure.kwargs.get("inputs"))
    position = int(found[1]) if (found := re.search(r"at index (\d+)", failure.message)) else None
    if position is None and len(inputs) == 1:
        position = 0
    if position is None or position >= len(inputs):
        return None
    return Violation(
        "gradient",
        f"{_output(failure)} was not computed from {inputs[position]}",
        "`grad` needs the very tensor that went into the forward pass; a slice or a reshape of it is another one",
        blame=[Blame(inputs[position])],
        topic="backward",
        remedies=[Advice("differentiate with respect to the whole input, and slice the gradient")],
    )


def leaf_changed(failure: Failure) -> Violation | None:
    if not failure.tensors:
        return None
    return Violation(
        "gradient",
        f"{failure.tensors[0]} is a leaf that requires grad, so it cannot be changed in place",
        "while gradients are recorded, an in-place op would overwrite the value that they are taken at",
        blame=[Blame(failure.tensors[0])],
        topic="backward",
        remedies=[Advice("update weights inside `with torch.no_grad():`; a buffer to fill needs no `requires_grad`")],
    )
