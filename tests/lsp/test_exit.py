"""Work that ends after `exit` has nobody to tell."""

import io

import pytest
from lsprotocol import types
from pygls.io_ import StdoutWriter
from pygls.lsp.server import LanguageServer

from warplens_server.lsp.protocol import Protocol


def test_a_message_after_exit_is_dropped_quietly(caplog):
    protocol, pipe = LanguageServer("test", "1", protocol_cls=Protocol).protocol, io.BytesIO()
    protocol.set_writer(StdoutWriter(pipe))
    protocol.notify("warplens/heatChanged")
    assert b"heatChanged" in pipe.getvalue()
    with pytest.raises(SystemExit):
        protocol.handle_message(types.ExitNotification())
    protocol.notify("warplens/heatChanged")
    assert pipe.closed and not caplog.records
