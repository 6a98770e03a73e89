"""Where Warplens departs from pygls's handling of messages."""

from __future__ import annotations

from functools import cache
from typing import Any

import attrs
from lsprotocol import types
from pygls.exceptions import JsonRpcInvalidParams
from pygls.protocol import LanguageServerProtocol, lsp_method

from . import extensions


@cache
def _request_with(params: type) -> type:
    members: dict[str, Any] = {"id": int | str, "method": str, "jsonrpc": str, "params": params}
    fields = {name: attrs.field(type=type_) for name, type_ in members.items()}
    return attrs.make_class(f"{params.__name__}Request", fields)


class Protocol(LanguageServerProtocol):
    _has_exited = False

    def _send_data(self, data: Any) -> None:
        """`exit` closes the pipe. pygls would tell of a failed write on that pipe, without end."""
        if not self._has_exited:
            super()._send_data(data)

    def get_message_type(self, method: str) -> type[Any] | None:
        params = extensions.PARAMS.get(method)
        return _request_with(params) if params else super().get_message_type(method)

    def structure_message(self, data: dict[str, Any]) -> Any:
        """pygls would leave a request with malformed parameters unanswered."""
        try:
            return super().structure_message(data)
        except JsonRpcInvalidParams:
            if "id" in data and "method" in data:
                why = f"the parameters don't fit `{data['method']}`"
                self._send_response(
                    data["id"], error=types.ResponseError(JsonRpcInvalidParams.CODE, why)
                )
            raise

    def handle_message(self, message: Any) -> None:
        """LSP names the errors for a request that comes too early or too late."""
        method = getattr(message, "method", None)
        self._has_exited |= method == types.EXIT
        is_early = self._workspace is None and method != types.INITIALIZE
        if method in (None, types.EXIT) or not (is_early or self._shutdown):
            super().handle_message(message)
        elif hasattr(message, "id"):
            codes = types.ErrorCodes
            code = codes.ServerNotInitialized if is_early else codes.InvalidRequest
            why = "`initialize` must come first" if is_early else "the server has shut down"
            self._send_response(message.id, error=types.ResponseError(code, why))

    # Documents are left to us: pygls splits the whole text on each edit, and not as LSP does.
    # These aren't generators like its own, as it keeps a future for each of those for ever.

    @lsp_method(types.TEXT_DOCUMENT_DID_OPEN)
    def lsp_text_document__did_open(self, params: Any) -> None:
        self.fm.features[types.TEXT_DOCUMENT_DID_OPEN](params)

    @lsp_method(types.TEXT_DOCUMENT_DID_CHANGE)
    def lsp_text_document__did_change(self, params: Any) -> None:
        self.fm.features[types.TEXT_DOCUMENT_DID_CHANGE](params)
