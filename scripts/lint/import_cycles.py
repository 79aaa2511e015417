#!/usr/bin/env python3
"""Fails if the modules of a crate depend on each other in a circle.

A module depends on the module that defines a name which it imports or uses, through any re-exports. To declare a
child, or to re-export from it, is no dependency. A folder also counts as a whole: if `a::x` uses `b`, and `b` uses
`a::y`, then `a` and `b` form a cycle. Test code is exempt.
"""

import argparse
import sys
from collections import deque
from dataclasses import dataclass
from pathlib import Path

from rust_modules import Module, Reference, read_crate

CRATES = Path(__file__).resolve().parents[2] / "crates"


@dataclass(frozen=True)
class Target:
    """What a path leads to: a module itself, or an item that it defines."""

    module: Module
    is_item: bool


# The look-ups under way, since glob imports may lead back to where they began.
Pending = frozenset[tuple[Module, str]]
# For each module, the modules that it depends on, each with one reference as evidence.
Graph = dict[Module, dict[Module, Reference]]


def look_up(module: Module, name: str, pending: Pending) -> set[Target]:
    """All that a name means in a module. A child and a function may have the same name."""
    found = set()
    if name in module.children:
        found.add(Target(module.children[name], is_item=False))
    if name in module.definitions:
        found.add(Target(module, is_item=True))
    if (module, name) in pending:
        return found
    pending |= {(module, name)}
    for path in module.imports.get(name, []):
        found |= resolve(module, path, pending)
    if found or name in module.imports or (module, "*") in pending:
        return found
    for path in module.globs:
        for source in resolve(module, path, pending | {(module, "*")}):
            if not source.is_item:
                found |= look_up(source.module, name, pending)
    return found


def resolve(module: Module, path: list[str], pending: Pending) -> set[Target]:
    """Follows a path that is written in `module`. One that leaves the crate leads to nothing."""
    current = module
    found: set[Target] = set()
    for position, name in enumerate(path):
        if name == "crate":
            found = {Target(module.lineage()[0], is_item=False)}
        elif name == "super" and current.parent:
            found = {Target(current.parent, is_item=False)}
        elif name == "self":
            found = {Target(current, is_item=False)}
        else:
            found = look_up(current, name, pending)
        if not found and position > 0 and name not in current.imports and not current.globs:
            # A macro must have defined it.
            return {Target(current, is_item=True)}
        modules = [target.module for target in found if not target.is_item]
        if not modules:
            break
        current = modules[0]
    return found


def as_siblings(user: Module, used: Module) -> tuple[Module, Module]:
    """The largest modules that hold one of the two and not the other. An ancestor stands for its own code."""
    user_lineage = user.lineage()
    used_lineage = used.lineage()
    user_side = next((module for module in user_lineage if module not in used_lineage), user)
    used_side = next((module for module in used_lineage if module not in user_lineage), used)
    return user_side, used_side


def dependency_graphs(root: Module) -> list[Graph]:
    """A graph for each module, of its own code and its children."""
    graphs: dict[Module, Graph] = {}
    for user in root.with_descendants():
        for reference in user.references:
            for target in resolve(user, reference.segments, frozenset()):
                if not target.is_item or target.module is user:
                    continue
                common_ancestor = [module for module in user.lineage() if module in target.module.lineage()][-1]
                user_side, used_side = as_siblings(user, target.module)
                graph = graphs.setdefault(common_ancestor, {})
                graph.setdefault(user_side, {}).setdefault(used_side, reference)
    return list(graphs.values())


def shortest_cycle(graph: Graph, start: Module) -> list[Module]:
    """The modules on it, from `start` on. It is empty if `start` is on no cycle."""
    routes = deque([[start]])
    seen = set()
    while routes:
        route = routes.popleft()
        for following in graph.get(route[-1], {}):
            if following is start:
                return route
            if following not in seen:
                seen.add(following)
                routes.append([*route, following])
    return []


def describe_cycles(root_file: Path) -> list[str]:
    """Enough cycles to name every module that is on one."""
    descriptions = []
    for graph in dependency_graphs(read_crate(root_file)):
        reported: set[Module] = set()
        for start in graph:
            cycle = shortest_cycle(graph, start)
            if not cycle or start in reported:
                continue
            reported.update(cycle)
            lines = [f"{root_file}: import cycle"]
            for user, used in zip(cycle, [*cycle[1:], start], strict=True):
                reference = graph[user][used]
                lines.append(f"  {user} -> {used}: {'::'.join(reference.segments)} at {reference.place}")
            descriptions.append("\n".join(lines))
    return descriptions


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("crates", nargs="*", type=Path, help="folders such as crates/tutti-mem (default: all crates)")
    cycles = []
    for crate in parser.parse_args().crates or sorted(CRATES.iterdir()):
        root_files = [file for file in (crate / "src/lib.rs", crate / "src/main.rs") if file.exists()]
        if not root_files:
            parser.error(f"{crate} has neither src/lib.rs nor src/main.rs")
        for root_file in root_files:
            cycles += describe_cycles(root_file)
    for cycle in cycles:
        print(cycle)
    return 1 if cycles else 0


if __name__ == "__main__":
    sys.exit(main())
