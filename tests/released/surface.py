"""Describes what a user can call or type, as plain data. The recording and the tests both use it."""

import inspect
import re
import runpy
from pathlib import Path
from unittest import mock

import click
import numpy as np

import fastid

MADE_BY_FASTID = ("Index", "Model")  # Their constructors are not for users.
PROTOCOLS = ("__len__", "__enter__", "__exit__")
PERSON = {"id": "p1", "first_name": "Ines", "last_name": "Quarrel", "birth_date": "1990-04-17"}


def parameters(function):
    """Each one's name, kind and default, in order."""
    return [
        [p.name, p.kind.name, None if p.default is p.empty else repr(p.default)]
        for p in inspect.signature(function).parameters.values()
        if not p.name.startswith("_")
    ]


def examples(model):
    """An object of each public class, since only an object shows all its attributes."""
    index = fastid.Index.build([PERSON], model=model)
    match, same = index.identify(PERSON), np.arange(200) < 100
    gaps = np.random.default_rng(0).random((200, 3)) * np.where(same, 0.3, 1.0)[:, None]
    return {
        "Candidate": match.candidates[0],
        "ErrorRates": index.error_rates(),
        "Event": fastid.Event("notice", ""),
        "Index": index,
        "MahalanobisLearner": fastid.MahalanobisLearner(k_s=20, k_d=5).fit(gaps, same),
        "Match": match,
        "Model": index.model,
        "Neighbor": index.neighbors(PERSON)[0],
        "SimilarityTreeRank": fastid.SimilarityTreeRank(depth=2, leaf_depth=1).fit(gaps, same),
    }


def library(model):
    names = {name: getattr(fastid, name) for name in fastid.__all__}
    names |= {f"distances.{name}": getattr(fastid.distances, name) for name in fastid.distances.__all__}
    calls = {name: parameters(thing) for name, thing in names.items() if inspect.isroutine(thing)}
    attributes, tuples, positions = [], {}, {}
    for name, example in examples(model).items():
        assert isinstance(example, names[name])
        if name not in MADE_BY_FASTID:
            calls[name] = parameters(names[name])
        if isinstance(example, tuple):
            tuples[name] = {"fields": list(example._fields), "length": len([*example])}
        if fields := getattr(example, "__match_args__", ()):
            positions[name] = [field for field in fields if not field.startswith("_")]
        inherited = dir(tuple) if isinstance(example, tuple) else ()
        for member in dir(example):
            if member not in inherited and (member in PROTOCOLS or not member.startswith("_")):
                if inspect.ismethod(value := getattr(example, member)) and member not in PROTOCOLS:
                    calls[f"{name}.{member}"] = parameters(value)
                else:
                    attributes.append(f"{name}.{member}")
    errors = [
        f"{name} is a {base.__name__}"
        for name, thing in names.items()
        if inspect.isclass(thing) and issubclass(thing, Exception)
        for base in thing.__mro__[1:]
    ]
    return {
        "names": sorted(names),
        "attributes": attributes,
        "errors": errors,
        "calls": calls,
        "tuples": tuples,
        "positions": positions,
    }


def commands():
    """The arguments and flags of each command, from the click group that `python -m fastid` would run."""
    with mock.patch.object(click.Group, "main", autospec=True) as main:
        runpy.run_module("fastid", run_name="__main__")
    group = main.call_args.args[0]
    root = click.Context(group, **group.context_settings)
    found = {"fastid": _command(group, root)}
    for name in group.list_commands(root):
        command = group.get_command(root, name)
        found[f"fastid {name}"] = _command(command, click.Context(command, parent=root))
    return found


def _command(command, context):
    arguments, flags = [], {}
    for param in command.get_params(context):
        facts = {"required": param.required, "many": param.multiple or param.nargs == -1}
        if isinstance(param, click.Argument):
            arguments.append(facts)
        else:
            facts |= {"takes_value": not param.is_flag, "choices": list(getattr(param.type, "choices", ()))}
            flags |= dict.fromkeys(sorted(param.opts), facts)
    return {"arguments": arguments, "flags": flags}


def declarations():
    """Each statement of the Cython interface, with its body, without comments or layout."""
    text = (Path(fastid.get_include()) / "fastid_ext" / "api.pxd").read_text(encoding="utf-8")
    statements = re.split(r"\n(?=\w)", re.sub(r"#.*", "", text))
    tidied = (re.sub(r"(?<=\() | (?=\))", "", " ".join(statement.split())) for statement in statements)
    return [statement for statement in tidied if statement.startswith("c")]


def describe(model):
    columns = fastid.Index.build([PERSON], model=model).match([PERSON]).schema
    return library(model) | {
        "columns": [[column.name, str(column.type)] for column in columns],
        "commands": commands(),
        "declarations": declarations(),
    }
