"""Each request that the server answers, and the function that does it.

Functions are named, not imported, so that `initialize` is answered before any analysis is loaded.
"""

from __future__ import annotations

from typing import Any

from lsprotocol import types

from . import extensions

TOKEN_TYPES = (
    *("comment", "string", "variable", "parameter", "function", "namespace", "struct", "type"),
    *("number", "property", "keyword", "macro"),
)
_LEGEND = types.SemanticTokensLegend(list(TOKEN_TYPES), ["declaration"])
_Kind = types.CodeActionKind
FIX_ALL_PYTHON = "source.fixAll.warplens"
_ACTIONS = types.CodeActionOptions(
    [_Kind.QuickFix, _Kind.RefactorRewrite, _Kind.SourceFixAll, FIX_ALL_PYTHON],
    resolve_provider=True,
)

# Each takes the workspace, the open file that the request names, and the request's parameters.
ABOUT_A_FILE: dict[str, tuple[str, Any]] = {
    types.TEXT_DOCUMENT_HOVER: ("hover.hover", None),
    types.TEXT_DOCUMENT_DEFINITION: ("navigation.definition", None),
    types.TEXT_DOCUMENT_REFERENCES: ("navigation.references", None),
    types.TEXT_DOCUMENT_DOCUMENT_HIGHLIGHT: ("navigation.highlights", None),
    types.TEXT_DOCUMENT_PREPARE_RENAME: ("navigation.prepare_rename", None),
    types.TEXT_DOCUMENT_RENAME: ("navigation.rename", None),
    types.TEXT_DOCUMENT_COMPLETION: (
        "completion.completion",
        types.CompletionOptions([*"%#!^@.{"]),
    ),
    types.TEXT_DOCUMENT_DOCUMENT_SYMBOL: ("symbols.document_symbols", None),
    types.TEXT_DOCUMENT_FOLDING_RANGE: ("structure.folding", None),
    types.TEXT_DOCUMENT_SELECTION_RANGE: ("structure.selection", None),
    types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL: ("structure.semantic_tokens", _LEGEND),
    types.TEXT_DOCUMENT_SEMANTIC_TOKENS_RANGE: ("structure.semantic_tokens", _LEGEND),
    types.TEXT_DOCUMENT_FORMATTING: ("structure.formatting", None),
    types.TEXT_DOCUMENT_INLAY_HINT: ("hints.inlay_hints", None),
    types.TEXT_DOCUMENT_CODE_LENS: ("lenses.code_lenses", None),
    extensions.BUILDS: ("views.builds", None),
    extensions.HEAT: ("heat.heat", None),
    extensions.LAYOUT: ("views.layout", None),
    extensions.REFERENCE: ("references.reference", None),
    extensions.RESOURCES: ("views.resources", None),
}
# An editor sends these by itself, for any file that it shows, so they don't say where the user is.
UNPROMPTED = (
    *(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL, types.TEXT_DOCUMENT_FOLDING_RANGE),
    *(types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL, types.TEXT_DOCUMENT_SEMANTIC_TOKENS_RANGE),
    *(types.TEXT_DOCUMENT_INLAY_HINT, types.TEXT_DOCUMENT_CODE_LENS, extensions.HEAT),
)
# These are imported before their first request.
WHILE_TYPING = (
    types.TEXT_DOCUMENT_HOVER,
    types.TEXT_DOCUMENT_DEFINITION,
    types.TEXT_DOCUMENT_COMPLETION,
)
# The same as ABOUT_A_FILE, but they may wait for a worker.
WAITING: dict[str, tuple[str, Any]] = {
    types.TEXT_DOCUMENT_CODE_ACTION: ("old_actions.code_actions", _ACTIONS),
    extensions.STAGE: ("views.stage", None),
    extensions.PASSES: ("views.passes", None),
}
# Each takes the workspace and the parameters, and may wait.
GENERAL = {
    types.CODE_ACTION_RESOLVE: "actions.resolve",
    types.WORKSPACE_SYMBOL: "symbols.workspace_symbols",
    extensions.CACHED_KERNELS: "views.kernels",
    extensions.TARGETS: "views.targets",
}
# Only a client that takes no action literals is offered this command.
APPLY_ACTION = "warplens.applyAction"
# Each takes the workspace, the file that the first argument names, and the other arguments.
COMMANDS = {
    "warplens.showCompiled": "lenses.show_compiled",
    "warplens.showPasses": "lenses.show_passes",
    "warplens.showReproducer": "crashes.show_reproducer",
    "warplens.bench": "lenses.bench",
    "warplens.whichPass": "lenses.which_pass",
    "warplens.chooseReference": "references.choose",
    "warplens.showReference": "references.show",
}
# A Python file has other servers for all but these, so the rest get no answer there. Each takes
# the desk of Python files in place of the workspace.
IN_PYTHON = {
    types.TEXT_DOCUMENT_HOVER: "python.hover.hover",
    types.TEXT_DOCUMENT_INLAY_HINT: "python.lenses.inlay_hints",
    types.TEXT_DOCUMENT_CODE_LENS: "python.lenses.code_lenses",
    types.TEXT_DOCUMENT_CODE_ACTION: "python.actions.code_actions",
    extensions.BUILDS: "python.views.builds",
    extensions.HEAT: "python.heat.heat",
    extensions.LAYOUT: "python.views.layout",
    extensions.RESOURCES: "python.views.resources",
    extensions.STAGE: "python.views.stage",
    extensions.PASSES: "python.views.passes",
}
PYTHON_COMMANDS = {
    "warplens.showCompiled": "python.views.show_compiled",
    "warplens.showReproducer": "python.views.show_reproducer",
    "warplens.capture": "python.capturing.capture",
    "warplens.cancelCapture": "python.capturing.cancel",
    "warplens.approve": "python.approving.approve",
    "warplens.withdraw": "python.approving.withdraw",
    "warplens.pickLaunch": "python.choosing.pick_launch",
    "warplens.sweep": "python.choosing.sweep",
}
