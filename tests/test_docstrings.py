"""Every public class and function is documented, and its example runs."""

import ast
import doctest
import inspect
import re
from dataclasses import fields

import pytest

import sian_plug
import sian_plug.testing
import sian_plug_builtin
from sian_plug import SIANClassifier, SIANRegressor


def exported(*modules):
    """Classes and functions, without the type aliases and the other objects."""
    everything = (getattr(module, name) for module in modules for name in module.__all__)
    return [
        each
        for each in everything
        if inspect.isclass(each) or inspect.isfunction(inspect.unwrap(each))
    ]


def over(subjects):
    return pytest.mark.parametrize("subject", subjects, ids=lambda each: each.__name__)


def entries(subject, section):
    """What follows each name in a section of the subject's own docstring."""
    text = inspect.cleandoc(subject.__doc__ or "")
    body = re.search(rf"^{section}\n-+\n(.*?)(\n\n|\Z)", text, re.MULTILINE | re.DOTALL)
    return dict(re.findall(r"^\**(\w+) : (.*)", body[1], re.MULTILINE)) if body else {}


def stated_default(entry):
    return ast.literal_eval(entry.partition("default=")[2] or "None")


CORE = exported(sian_plug, sian_plug.testing)
PLUGINS = exported(sian_plug_builtin)


def is_built_in(cls):
    return cls.__module__.startswith("sian_plug_builtin.")


def examples_of(subject):
    return inspect.cleandoc(subject.__doc__).partition("\nExamples\n--------\n")[2]


def run_example(subject):
    """Run the subject's Examples section, and return the names that it defined."""
    # A family of built-in plugins, such as the ten test functions, may share its base's example.
    bases = [each for each in getattr(subject, "__bases__", ()) if is_built_in(each)]
    found = [examples_of(each) for each in (subject, *bases)]
    assert any(found), "It has no Examples section."
    examples = next(filter(None, found))
    # A built-in plugin's example takes the class itself as imported.
    names = {subject.__name__: subject} if subject in PLUGINS else {}
    test = doctest.DocTestParser().get_doctest(examples, names, subject.__name__, None, 0)
    assert test.examples
    report = []
    results = doctest.DocTestRunner(verbose=False).run(test, out=report.append, clear_globs=False)
    assert not results.failed, "".join(report)
    return test.globs


@pytest.mark.slow
@over(CORE + PLUGINS)
def test_the_example_runs(subject, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_example(subject)


@over(
    [
        getattr(sian_plug, kind)
        for kind in ("Detector", "Reference", "Selector", "Backend", "Baseline")
    ]
)
def test_the_plugin_that_an_example_defines_works(subject):
    classes = filter(inspect.isclass, run_example(subject).values())
    (plugin,) = (each for each in classes if subject in each.__bases__)
    checks = {check.name: check for check in sian_plug.testing.checks_of(plugin)}
    assert checks["shapes and finite values"].verdict().status == "passed"


@over([each for each in CORE if inspect.isclass(each)])
def test_public_methods_have_docstrings(subject):
    members = {
        name: getattr(subject, name)
        for base in subject.__mro__
        if base.__module__.startswith("sian_plug.")
        for name, member in vars(base).items()
        if not name.startswith("_")
        and (inspect.isfunction(member) or isinstance(member, classmethod | property))
    }
    assert [name for name, member in members.items() if not inspect.getdoc(member)] == []


@over([SIANRegressor, SIANClassifier])
def test_an_estimator_states_every_parameter_with_its_default(subject):
    stated = {name: stated_default(text) for name, text in entries(subject, "Parameters").items()}
    assert stated == subject().get_params()


@over([SIANRegressor.fit, *(each for each in CORE if not inspect.isclass(each))])
def test_a_function_states_every_parameter(subject):
    names = [name for name in inspect.signature(subject).parameters if name != "self"]
    assert list(entries(subject, "Parameters")) == names


@over(PLUGINS)
def test_a_plugin_or_its_base_classes_state_every_option_with_its_default(subject):
    stated = set()
    for base in subject.__mro__:
        for name, text in entries(base, "Parameters").items():
            stated.add(name)
            if name != "url":  # an address is too long to repeat
                assert stated_default(text) == base.__dataclass_fields__[name].default, name
    assert stated == {option.name for option in fields(subject)}
