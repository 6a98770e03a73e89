"""What the client said it can do. Handlers send nothing that it would refuse or show wrongly."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from lsprotocol import types

# A client that lists no kinds knows those of LSP's first version.
_FIRST_SYMBOL_KINDS = range(types.SymbolKind.File, types.SymbolKind.Array + 1)
_FIRST_COMPLETION_KINDS = range(
    types.CompletionItemKind.Text, types.CompletionItemKind.Reference + 1
)


@dataclass(frozen=True)
class Abilities:
    markdown_hovers: bool
    # LSP can't say whether a client shows images. Those that render Markdown with marked do.
    hover_images: bool
    related_information: bool
    versioned_edits: bool
    creates_files: bool
    # Without this, a code action has to be a command, whose edit goes in `workspace/applyEdit`.
    action_literals: bool
    preferred_actions: bool
    # Whether an action's edit may be left out until `codeAction/resolve`.
    resolves_edits: bool
    applies_edits: bool
    prepares_rename: bool
    hierarchical_symbols: bool
    symbol_kinds: frozenset[int]
    completion_kinds: frozenset[int]
    # It is None for a client that takes any number.
    most_folds: int | None
    token_ranges: bool
    progress: bool
    shows_documents: bool
    refreshes_hints: bool
    refreshes_lenses: bool
    gives_configuration: bool
    registers_configuration: bool
    # Whether the client is our own extension, which shows what standard LSP can't carry.
    panels: bool
    draws_heat: bool

    @classmethod
    def of(cls, offered: types.ClientCapabilities) -> Abilities:
        def given(path: str) -> Any:
            found: Any = offered
            for name in path.split("."):
                found = getattr(found, name, None)
            return found

        def has(path: str) -> bool:
            return given(path) not in (None, False)

        def kinds(path: str, first: range) -> frozenset[int]:
            return frozenset(given(f"text_document.{path}.value_set") or first)

        formats = given("text_document.hover.content_format") or [types.MarkupKind.PlainText]
        resolved = given("text_document.code_action.resolve_support.properties") or ()
        own = offered.experimental if isinstance(offered.experimental, dict) else {}
        return cls(
            # The client lists the formats in the order in which it prefers them.
            markdown_hovers=formats[0] == types.MarkupKind.Markdown,
            hover_images=given("general.markdown.parser") == "marked",
            related_information=has("text_document.publish_diagnostics.related_information"),
            versioned_edits=has("workspace.workspace_edit.document_changes"),
            creates_files=has("workspace.workspace_edit.document_changes")
            and "create" in (given("workspace.workspace_edit.resource_operations") or ()),
            action_literals=has("text_document.code_action.code_action_literal_support"),
            preferred_actions=has("text_document.code_action.is_preferred_support"),
            resolves_edits="edit" in resolved,
            applies_edits=has("workspace.apply_edit"),
            prepares_rename=has("text_document.rename.prepare_support"),
            hierarchical_symbols=has(
                "text_document.document_symbol.hierarchical_document_symbol_support"
            ),
            symbol_kinds=kinds("document_symbol.symbol_kind", _FIRST_SYMBOL_KINDS),
            completion_kinds=kinds("completion.completion_item_kind", _FIRST_COMPLETION_KINDS),
            most_folds=given("text_document.folding_range.range_limit"),
            token_ranges=has("text_document.semantic_tokens.requests.range"),
            progress=has("window.work_done_progress"),
            shows_documents=has("window.show_document.support"),
            refreshes_hints=has("workspace.inlay_hint.refresh_support"),
            refreshes_lenses=has("workspace.code_lens.refresh_support"),
            gives_configuration=has("workspace.configuration"),
            registers_configuration=has("workspace.did_change_configuration.dynamic_registration"),
            panels=bool(own.get("warplensPanels")),
            draws_heat=bool(own.get("warplensHeat")),
        )
