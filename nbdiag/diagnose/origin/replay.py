"""Replays the notebook over specs until the failure happens again, as it is or with a trial edit."""

from __future__ import annotations

import ast
import contextlib
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from nbdiag.backend.model import Model
from nbdiag.backend.values import Spec, Unknown
from nbdiag.diagnose.evidence import agrees
from nbdiag.diagnose.origin.anchors import Anchors, plan_anchors
from nbdiag.diagnose.origin.program import Line, Program, slice_before
from nbdiag.diagnose.reenact import Reached
from nbdiag.diagnose.scene import Scene, function_around
from nbdiag.infer import effects, functions
from nbdiag.infer.interpreter import Interpreter, OutOfSteps, Watcher
from nbdiag.infer.iteration import SHORT
from nbdiag.infer.joins import could_be, is_vague
from nbdiag.infer.names import body_names, names_in
from nbdiag.infer.scope import Scope
from nbdiag.infer.standins import FunctionNode, Instance, Live, tensors_in
from nbdiag.infer.static import MISSING, class_name
from nbdiag.infer.steps import Step, position_of
from nbdiag.source import Site, history, parent, statement_of

_STATEMENTS_AFTER = 50


class Replay:
    """`step` is the failing op as the replay reached it, with operands that agree with the real ones."""

    def __init__(self, scene: Scene, real: Step) -> None:
        self.scene = scene
        self.real = real
        self.top = next((site for site in reversed(scene.stack) if site.function is None and site.node), None)
        self.insists = False  # whether live values overrule replayed ones inside the failing statement too
        self.ran_out = False
        self.variables: dict[str, Any] = {}

    @cached_property
    def step(self) -> Step | None:
        near_miss = None
        for self.insists in (False, True):
            run = self.run({})
            self.ran_out |= run.ran_out
            if run.match:
                return run.match
            near_miss = near_miss or run.near_miss
        self.insists = near_miss is None
        return near_miss

    def rerun(self, substitutes: Mapping[ast.AST, ast.AST], watcher: Watcher) -> None:
        """Replay with a trial edit. The watcher sees each step."""
        if self.run(substitutes, watcher).ran_out:
            raise OutOfSteps

    def run(self, substitutes: Mapping[ast.AST, ast.AST], watcher: Watcher | None = None) -> _Run:
        run = _Run(self, substitutes, watcher)
        try:
            run.machine.run(run.play)
        except OutOfSteps:
            run.ran_out = True
        return run

    def counterpart(self, value: Any, variable: str | None = None) -> Any:
        """The replayed value that corresponds to an argument of the real op, or to a variable of its frame."""
        step = self.step
        if step is None:
            return None
        pairs = [(self.real.callee, step.callee), *zip(self.real.args, step.args, strict=False)]
        pairs += [(real, step.kwargs.get(keyword)) for keyword, real in self.real.kwargs.items()]
        for real, replayed in pairs:
            if real is value:
                return replayed
            if type(real) is type(replayed) and isinstance(real, list | tuple | dict) and len(real) == len(replayed):
                items = (real.values(), replayed.values()) if isinstance(real, dict) else (real, replayed)
                pairs += list(zip(*items, strict=True))
        return self.variables.get(variable) if variable else None

    @cached_property
    def remainder(self) -> list[ast.stmt]:
        """The top-level statement that failed, and those after it."""
        if not (self.top and self.top.node and self.top.unit and self.top.unit.tree):
            return []
        statement: Any = self.top.node
        while not isinstance(parent(statement), ast.Module):
            statement = parent(statement)
        body = self.top.unit.tree.body
        return body[body.index(statement) :][:_STATEMENTS_AFTER]

    @cached_property
    def program(self) -> Program:
        unit = self.top and self.top.unit
        if not (unit and unit.tree and self.remainder):
            return Program([], set())
        before = [Line(unit, statement) for statement in unit.tree.body[: unit.tree.body.index(self.remainder[0])]]
        runs = list(history())
        earlier = runs[: runs.index(unit)] if unit in runs else []
        return slice_before(self.remainder, before, earlier, self._called_names())

    def _called_names(self) -> set[str]:
        """The names through which the user's own code was called on the way to the failure."""
        calls = (site.node for site in self.scene.stack[:-1] if isinstance(site.node, ast.Call))
        return {name for call in calls for name in names_in(call.func).read}

    @cached_property
    def anchors(self) -> dict[object, tuple[Site, Anchors]]:
        """For the top level (None) and for each function on the failing stack, by its position."""
        plans: dict[object, tuple[Site, Anchors]] = {}
        if self.top and self.top.node:
            plans[None] = self.top, plan_anchors(self.top.node, [line.statement for line in self.program.lines])
        for site in self.scene.stack:
            function = function_around(site.node)
            if site.node and site.function and function and site.function == getattr(function, "name", None):
                plans[position_of(function, site.unit)] = site, plan_anchors(site.node)
        return plans


class _Run(Watcher):
    def __init__(self, replay: Replay, substitutes: Mapping[ast.AST, ast.AST], watcher: Watcher | None) -> None:
        self.replay = replay
        self.scene = replay.scene
        self.watcher = watcher
        self.edited = {id(part) for substitute in substitutes.values() for part in ast.walk(substitute)}
        self.machine = Interpreter(watcher=self, substitutes=substitutes, traces=True)
        self.machine.assumes_mended = watcher is None
        self.target = position_of(replay.real.node, replay.real.unit)
        self.is_in_failing_statement = self.has_arrived = self.ran_out = False
        self.match: Step | None = None
        self.near_miss: Step | None = None

    def play(self) -> None:
        replay = self.replay
        with contextlib.suppress(Reached):
            if replay.top and replay.remainder:
                self._play_cells(replay.top)
            if replay.insists or not replay.remainder:
                self._enter_functions()

    def _play_cells(self, top: Site) -> None:
        module = self.machine.namespace(top.globals)
        module.variables = {name: Unknown() for name in self.replay.program.assigned}
        for module.unit, statement, complete in self.replay.program.lines:
            if complete:
                module.execute([statement])
            else:
                self.before(statement, module)
                effects.forget_changes_by(statement, module)
        module.unit = top.unit
        self.before(self.replay.remainder[0], module)
        self.is_in_failing_statement = True
        module.execute(self.replay.remainder)

    def _enter_functions(self) -> None:
        """Go straight into the failing functions, for when a library that nbdiag cannot follow called them."""
        self.is_in_failing_statement = True
        for name, value in self.machine.namespace(self.scene.site.globals).variables.items():
            self._pair(self.scene.site.globals.get(name), self.machine.current(value))
        for site in self.scene.stack:
            function = function_around(site.node)
            if function and site.function and not self.has_arrived:
                scope = self.scene.scope(site, self.machine)
                scope.variables = {name: Unknown() for name in body_names(function).assigned}
                functions.run_body(function, scope)

    def _pair(self, live: Any, replayed: Any, depth: int = 2) -> None:
        """Let a live object be read as its replayed twin, which has a history."""
        reader = self.machine.reader
        if isinstance(replayed, Model) and replayed._backing:
            if replayed._backing.class_name == class_name(type(live)):
                reader.pair(live, replayed)
        elif isinstance(replayed, Spec):
            if not is_vague(replayed) and isinstance(real := reader.read(live), Spec) and could_be(replayed, real):
                reader.pair(live, replayed)
        elif depth and type(live) is type(replayed) in (list, tuple, dict) and len(live) == len(replayed) <= SHORT:
            items = (live.values(), replayed.values()) if type(live) is dict else (live, replayed)
            for live_item, replayed_item in zip(*items, strict=True):
                self._pair(live_item, replayed_item, depth - 1)

    def before(self, statement: ast.stmt, scope: Scope) -> None:
        owner = scope.function and position_of(scope.function, scope.unit)
        if owner in self.replay.anchors and (self.is_in_failing_statement or owner is None):
            site, anchors = self.replay.anchors[owner]
            for name, assigned_by in anchors.get(statement, {}).items():
                if owner or statement is not self.replay.remainder[0] or not self.is_in_failing_statement:
                    self._anchor(name, assigned_by, site, scope)
        if self.replay.real.op == "raise" and position_of(statement, scope.unit) == self.target:
            self.performed(Step("raise", statement, scope))

    def _anchor(self, name: str, assigned_by: ast.AST, site: Site, scope: Scope) -> None:
        machine, variables = self.machine, self.scene.variables(site)
        replayed = machine.current(scope.variables.get(name, MISSING))
        if replayed is MISSING or name not in variables or (id(variables), name) in self.scene.distrusted:
            return
        may_overrule = self.replay.insists or not self.is_in_failing_statement
        if isinstance(replayed, Live) or not (is_vague(replayed) or _is_hollow(replayed) or may_overrule):
            return
        live = machine.reader.read(variables[name])
        is_consistent = could_be(replayed, live)
        if (is_consistent and not is_vague(replayed) and not _is_hollow(replayed)) or type(live) is Unknown:
            return
        if (is_consistent or may_overrule) and not self._depends_on_edit(replayed):
            live = replace(live) if isinstance(live, Spec) else live
            maker = machine.provenance.maker(replayed) if is_consistent else None
            if maker:
                machine.provenance.credit(live, maker)
            elif not isinstance(assigned_by, FunctionNode):
                live = machine.made(live, "assigned", assigned_by, self._scope_of(assigned_by, scope))
            scope.variables[name] = live

    def _scope_of(self, node: ast.AST, scope: Scope) -> Scope:
        unit = next((line.unit for line in self.replay.program.lines if line.statement is node), scope.unit)
        return Scope(self.machine, unit, scope)

    def _depends_on_edit(self, value: Any) -> bool:
        return bool(self.edited) and any(
            id(step.node) in self.edited for step in self.machine.provenance.history(value)
        )

    def performed(self, step: Step) -> None:
        real = self.replay.real
        is_target = self.is_in_failing_statement and position_of(step.node, step.unit) == self.target
        if self.watcher:
            self.has_arrived |= is_target or id(step.node) in self.edited
            self.watcher.performed(step)
        elif is_target and step.op == real.op and could_be(step.args, real.args):
            if self.match and self.match.violation:
                return
            if step.violation and not agrees(step.violation, self.scene.message, doubted=tensors_in(step.args)):
                return
            self.replay.variables = {name: step.scope.load(name) for name in _names_near(step)}
            if step.violation or not real.violation:
                self.match, self.has_arrived = step, True
            elif any(map(is_vague, step.args)) or real.violation.kind == "index":
                self.near_miss = self.near_miss or step


def _is_hollow(value: Any) -> bool:
    """Whether this was a model, until a call that could not be followed left nothing known about it."""
    return isinstance(value, Instance) and value._backing is None


def _names_near(step: Step) -> set[str]:
    statement = statement_of(step.node)
    return {*(step.scope.variables if step.scope.function else ()), *names_in(statement or step.node).read}
