"""The open files: hands the client's changes and settings to the host."""

from __future__ import annotations

import asyncio
import contextlib
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from warplens_grammar.lines import ColumnUnit, LineIndex
from warplens_passes.base.files import InputError, is_python
from warplens_passes.base.settings import Settings
from warplens_passes.inputs.settings_file import SETTING_NAMES, project_settings, updated
from warplens_passes.session.host import Host
from warplens_passes.session.snapshot import Snapshot

from .abilities import Abilities
from .benching import benched, has_launch
from .changes import changed
from .editor_settings import EditorSettings
from .files import OpenFile
from .progress import work_done
from .publishing import Publisher
from .watching import LOOK_SECONDS, Refresh, Watch, stamps_of

if TYPE_CHECKING:
    from .python.desk import Desk
    from .python.files import KernelFile


@dataclass(frozen=True)
class _News:
    """It passes what happens to one file on to the client."""

    workspace: Workspace
    uri: str
    name: str

    def changed(self) -> None:
        if file := self.workspace.files.get(self.uri):
            self.workspace.publish(file)

    def working(self, activity: str) -> contextlib.AbstractContextManager[None]:
        return work_done(self.workspace.server, self.workspace.abilities, activity, self.name)


class Workspace:
    def __init__(self, server: LanguageServer, options: object) -> None:
        self.server = server
        self.abilities = Abilities.of(server.client_capabilities)
        self.files: dict[str, OpenFile] = {}
        self._host = Host(report_fault=self._report_fault)
        self.editor_settings = EditorSettings(server, self.abilities, options, self._reconfigure)
        self._watches: dict[str, Watch] = {}
        self._updated = asyncio.Event()
        self.client = Publisher(server, self.abilities)
        self._scratch: tempfile.TemporaryDirectory[str] | None = None
        # The file that the client last asked about.
        self.latest: OpenFile | KernelFile | None = None
        # It is made when the first Python file opens.
        self.desk: Desk | None = None

    @property
    def has_panels(self) -> bool:
        """Whether the client is our own extension, which shows what standard LSP can't carry."""
        return self.abilities.panels

    @property
    def folders(self) -> list[Path]:
        own = self.server.workspace
        named = [to_fs_path(each.uri) for each in own.folders.values()] or [own.root_path]
        return [Path(each) for each in named if each]

    def file_at(self, uri: str) -> OpenFile | KernelFile | None:
        return self.files.get(uri) or (self.desk.files.get(uri) if self.desk else None)

    def named_in(self, params: Any, is_prompted: bool = True) -> OpenFile | KernelFile | None:
        file = self.file_at(params.text_document.uri)
        if is_prompted or self.latest is None:
            self.latest = file
        if isinstance(file, OpenFile) and is_prompted:
            file.text.bring_to_front()
        return file

    def folder_of(self, path: Path | None) -> Path | None:
        """An untitled buffer counts as being in the workspace's root."""
        root = self.server.workspace.root_path
        return path.parent if path else Path(root) if root else None

    def scratch_folder(self) -> Path:
        self._scratch = self._scratch or tempfile.TemporaryDirectory(prefix="warplens-")
        return Path(self._scratch.name)

    def start(self) -> None:
        self.editor_settings.start()
        self._host.warm_up(self.settings_for(None))
        self._host.keep_doing("watch", self._look, LOOK_SECONDS)

    def _reconfigure(self) -> None:
        for file in self.files.values():
            file.text.review(self.settings_for(file.source.path))
        if self.desk:
            self.desk.review_all()

    async def _look(self) -> None:
        if self.desk:
            await self.desk.look()
        watches = list(self._watches.values())
        paths = {path for watch in watches for path in watch.paths()}
        stamps = await asyncio.to_thread(stamps_of, paths) if watches else {}
        for watch in watches:
            file = watch.file
            need = await watch.need(stamps)
            if self.files.get(file.uri) is not file:
                continue
            if need is Refresh.COMPILE:
                file.text.save(self.settings_for(file.source.path), is_own=False)
            elif need is Refresh.REVIEW:
                file.text.review(self.settings_for(file.source.path))
            if need is not None:
                self.client.publish_elsewhere(file)
            # Typing mustn't wait for all the files that a checkout has changed.
            await asyncio.sleep(0)

    def open(self, item: types.TextDocumentItem) -> None:
        named = to_fs_path(item.uri) if item.uri.startswith("file:") else None
        path = Path(named) if named else None
        encoding = self.server.workspace.position_encoding or "utf-16"
        unit = cast(ColumnUnit, getattr(encoding, "value", encoding))
        if item.language_id == "python" or (path and is_python(path)):
            return self._open_python(item, path, unit) if path else None
        if earlier := self.files.get(item.uri):
            earlier.text.close()
        settings, news = (
            self.settings_for(path),
            _News(self, item.uri, path.name if path else "untitled"),
        )
        text = self._host.open(item.text, path, settings, news)
        file = self.latest = self.files[item.uri] = OpenFile(
            item.uri, item.version, unit, text, len(item.text), self.abilities
        )
        self._watches[item.uri] = Watch(file, self.folder_of(path))
        text.bring_to_front()
        return text.save(settings)

    def _open_python(self, item: types.TextDocumentItem, path: Path, unit: ColumnUnit) -> None:
        from .python.desk import Desk

        self.desk = self.desk or Desk(self, self._host)
        self.latest = self.desk.open(item, path, unit)

    def change(
        self, uri: str, version: int, changes: Sequence[types.TextDocumentContentChangeEvent]
    ) -> None:
        if self.desk and uri in self.desk.files:
            self.desk.change(self.desk.files[uri], version, changes)
        file = self.files.get(uri)
        if file is None:
            return
        lines = changed(file.source.lines, file.unit, changes)
        file.version = version
        file.text.edit(lines)
        self.publish(file)

    def save(self, uri: str, text: str | None) -> None:
        if self.desk and uri in self.desk.files:
            self.desk.save(self.desk.files[uri], text)
        if file := self.files.get(uri):
            if text is not None and text != file.source.text:
                file.text.edit(LineIndex(text))
            settings = self.settings_for(file.source.path)
            file.text.keep_in_front()
            file.text.save(settings)
            if settings.bench and has_launch(file):
                self.bench(file, announce=False)

    def bench(self, file: OpenFile, announce: bool) -> None:
        async def run(snapshot: Snapshot) -> None:
            if not (await snapshot.verify()).checked_with:
                return self.client.say("only IR that Triton accepts is run") if announce else None
            with work_done(self.server, self.abilities, "Running on the GPU", Path(file.uri).name):
                file.run = await benched(self._host, snapshot)
            self.publish(file)
            return self.client.show(file.run.whole, types.MessageType.Info) if announce else None

        file.text.start("bench", run)

    def close(self, uri: str) -> None:
        if self.desk and uri in self.desk.files:
            self.desk.close(uri)
            self.latest = None
        if file := self.files.pop(uri, None):
            del self._watches[uri]
            file.text.close()
            self.latest = None
            self.client.forget(file)

    async def shut_down(self) -> None:
        if self._scratch is not None:
            self._scratch.cleanup()
        await self._host.close()

    async def wait_until_checked(self, file: OpenFile, seconds: float) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not file.results.is_checked:
                    self._updated.clear()
                    await self._updated.wait()

    def settings_for(self, path: Path | None) -> Settings:
        """A wrong setting is reported and left out; the others still apply."""
        settings, folder = Settings(), self.folder_of(path)
        try:
            settings = project_settings(folder) if folder else settings
        except InputError as error:
            self.client.say(str(error))
        given = self.editor_settings.values
        for key in filter(SETTING_NAMES.__contains__, given):
            try:
                settings = updated(settings, {key: given[key]}, "the editor's settings")
            except InputError as error:
                self.client.say(str(error))
        return settings

    def publish(self, file: OpenFile) -> None:
        self._updated.set()
        self.client.publish(file)

    def _report_fault(self, error: Exception) -> None:
        self.client.say(
            f"an internal error stopped an analysis ({type(error).__name__}); see the log"
        )
