"""Sets compile options in host code: at a kernel's launch, or in its autotuner's list."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from warplens_grammar.edits import Edit
from warplens_grammar.tree import Span

from ...base.autotuning import Config
from .script import Script, UnsafeEditError

# `triton.Config` takes these as keywords, and any other option among the constants.
_CONFIG_KEYWORDS = ("num_warps", "num_stages", "num_ctas", "maxnreg")
_CONFIG_DEFAULTS = {"num_ctas": 1}
_COMMENT = re.compile(r"#[^\r\n]*")


@dataclass(frozen=True)
class LaunchSite:
    """Where a capture saw the launch. The line may have moved since."""

    function: str
    callee: str
    line: int


def set_at_launch(script: Script, site: LaunchSite, options: Mapping[str, int]) -> list[Edit]:
    """An option that the host code computes may differ between calls, so it is left alone."""
    call = launch_call(script, site)
    spread = next((each for each in call.keywords if each.arg is None), None)
    if spread and not set(options) <= {each.arg for each in call.keywords}:
        names = f"`**{script.source(spread.value)}`"
        raise UnsafeEditError(f"the launch on line {call.lineno} may pass options in {names}")
    return _set_keywords(script, call, options)


def set_in_autotuner(
    script: Script, kernel: ast.FunctionDef, options: Mapping[str, int]
) -> list[Edit]:
    """It changes the only config of an autotuner. A second would have the kernel timed."""
    written = _configs_of(script, kernel)
    calls = [each for each in ast.walk(written) if _is_config(script, each)]
    if len(calls) != 1 or not isinstance(calls[0], ast.Call):
        raise UnsafeEditError(f"the autotuner's config on line {written.lineno} is computed")
    return _configured(script, calls[0], options)


def add_to_autotuner(
    script: Script, kernel: ast.FunctionDef, like: Config, options: Mapping[str, int]
) -> list[Edit]:
    """It adds, at the end of the list, a config that differs from `like` in these options."""
    written = _configs_of(script, kernel)
    calls = [e for e in ast.walk(written) if isinstance(e, ast.Call) and _is_config(script, e)]
    if twin := next((each for each in calls if _spells(each, like)), None):
        new = script.source(twin, _configured(script, twin, options))
    elif "pre_hook" in script.text or not (calls or _imports_triton(script)):
        raise UnsafeEditError(f"the autotuner's list on line {written.lineno} is computed")
    else:
        new = _spelled(script.source(calls[0].func) if calls else "triton.Config", like, options)
    if (
        isinstance(written, ast.List | ast.Tuple)
        and written.elts
        and _is_bracketed(script, written)
    ):
        return appended(script, written, written.elts, [new])
    start, end = script.span(written)
    is_plain = isinstance(written, ast.Name | ast.Attribute | ast.Call | ast.ListComp | ast.BinOp)
    opening, closing = ("", "") if is_plain else "()"
    return [Edit(Span(start, start), f"[*{opening}"), Edit(Span(end, end), f"{closing}, {new}]")]


def launch_call(script: Script, site: LaunchSite) -> ast.Call:
    def function_of(node: ast.AST) -> str:
        around = (e for e in script.ancestors(node) if isinstance(e, ast.FunctionDef))
        return next((each.name for each in around), "<module>")

    calls = [
        each
        for each in ast.walk(script.tree)
        if isinstance(each, ast.Call) and isinstance(each.func, ast.Subscript)
        if ast.unparse(each.func.value) == site.callee
    ]
    calls = [each for each in calls if function_of(each) == site.function] or calls
    there = [each for each in calls if each.lineno <= site.line <= (each.end_lineno or 0)]
    if len(found := there or calls) != 1:
        raise UnsafeEditError(f"the launch near line {site.line} isn't a plain `kernel[grid](...)`")
    return found[0]


def _configs_of(script: Script, kernel: ast.FunctionDef) -> ast.expr:
    for each in kernel.decorator_list:
        if isinstance(each, ast.Call) and "autotune" in script.qualified(each).rpartition(".")[2]:
            named = [keyword.value for keyword in each.keywords if keyword.arg == "configs"]
            if given := [e for e in (*named, *each.args[:1]) if not isinstance(e, ast.Starred)]:
                return given[0]
    raise UnsafeEditError(f"the autotuner of `{kernel.name}` isn't one of its decorators")


def _is_config(script: Script, node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and script.qualified(node).rpartition(".")[2] == "Config"


def _imports_triton(script: Script) -> bool:
    imports = (each for each in script.tree.body if isinstance(each, ast.Import))
    return any(n.name.split(".")[0] == "triton" and not n.asname for e in imports for n in e.names)


def _is_bracketed(script: Script, node: ast.expr) -> bool:
    return script.source(node)[-1] in "])"


def _constants_of(config: ast.Call) -> ast.expr | None:
    named = (each.value for each in config.keywords if each.arg == "kwargs")
    return next(named, None) or next(iter(config.args), None)


def _spells(call: ast.Call, config: Config) -> bool:
    """Whether the call is written out in literals, and gives this config."""
    constants = _constants_of(call)
    if constants is None or call.args[1:] or any(each.arg is None for each in call.keywords):
        return False
    try:
        given = {"num_warps": 4, "num_stages": 3, **_CONFIG_DEFAULTS, **ast.literal_eval(constants)}
        own = (each for each in call.keywords if each.arg in _CONFIG_KEYWORDS)
        given |= {str(each.arg): ast.literal_eval(each.value) for each in own}
    except (ValueError, TypeError):
        return False
    return {k: v for k, v in given.items() if v is not None} == {**_CONFIG_DEFAULTS, **config}


def _spelled(maker: str, like: Config, options: Mapping[str, int]) -> str:
    config = {**like, **options}
    if odd := [name for name, value in config.items() if not isinstance(value, int | float | str)]:
        raise UnsafeEditError(f"the config's `{odd[0]}` is no literal")
    constants = {name: value for name, value in config.items() if name not in _CONFIG_KEYWORDS}
    named = (e for e in _CONFIG_KEYWORDS if config.get(e) not in (None, _CONFIG_DEFAULTS.get(e)))
    return f"{maker}({', '.join([repr(constants), *(f'{e}={config[e]}' for e in named)])})"


def _configured(script: Script, config: ast.Call, options: Mapping[str, int]) -> list[Edit]:
    constants = _constants_of(config)
    if config.args[1:] or any(each.arg is None for each in config.keywords):
        raise UnsafeEditError(f"the config on line {config.lineno} doesn't name its options")
    others = {name: value for name, value in options.items() if name not in _CONFIG_KEYWORDS}
    edits = _set_keywords(script, config, {k: v for k, v in options.items() if k not in others})
    if not others:
        return edits
    if not isinstance(constants, ast.Dict) or None in constants.keys:
        raise UnsafeEditError(f"the constants of the config on line {config.lineno} are computed")
    keys = [str(getattr(each, "value", "")) for each in constants.keys]
    written = dict(zip(keys, constants.values, strict=True))
    new = [f'"{name}": {value}' for name, value in others.items() if name not in written]
    changed = _replaced(script, written, others)
    return [*changed, *appended(script, constants, constants.values, new), *edits]


def _set_keywords(script: Script, call: ast.Call, options: Mapping[str, int]) -> list[Edit]:
    written = {each.arg: each.value for each in call.keywords if each.arg}
    new = [f"{name}={value}" for name, value in options.items() if name not in written]
    items = [*call.args, *(each.value for each in call.keywords)]
    return [*_replaced(script, written, options), *appended(script, call, items, new)]


def _replaced(
    script: Script, written: Mapping[str, ast.expr], options: Mapping[str, int]
) -> list[Edit]:
    present = {name: written[name] for name in options if name in written}
    for name, value in present.items():
        if not isinstance(value, ast.Constant):
            raise UnsafeEditError(f"`{name}` is computed, on line {value.lineno}")
    return [Edit(script.span(value), str(options[name])) for name, value in present.items()]


def appended(
    script: Script, outer: ast.expr, items: Collection[ast.expr], new: Sequence[str]
) -> list[Edit]:
    """It adds items before the closing bracket. Where that has its own line, so does each item."""
    closing = script.span(outer).end - 1
    if not (new and items):
        return [Edit(Span(closing, closing), ", ".join(new))] if new else []
    last = max(map(script.span, items))
    tail = _COMMENT.sub(lambda found: " " * len(found[0]), script.text[last.end : closing]).rstrip()
    end, comma = last.end + len(tail), "" if tail.endswith(",") else ","
    line = script.lines.line_of(closing)
    if script.lines.line_of(end) == line:
        return [Edit(Span(end, end), f"{comma} {', '.join(new)}")]
    above = script.lines.line_text(script.lines.line_of(last.start))
    indent, start = above[: len(above) - len(above.lstrip())], script.lines.start_of(line)
    added = Edit(Span(start, start), "".join(f"{indent}{each},{script.newline}" for each in new))
    return [Edit(Span(end, end), comma), added] if comma else [added]
