"""Makes a recipe's launch again from today's source, and compiles it as far as TTGIR."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Callable, Mapping
from typing import Any

from . import declaring, wrappers
from .blame import Place, RefusalError, place_in_kernel
from .call_sites import UNKNOWN, KernelCall, mark_stale
from .capturing import launch_of
from .finding import Finder
from .following import Follower
from .hosts import fingerprint
from .importing import Importer
from .rerunning import LostError
from .scripts import UserModules
from .signature import flattened
from .sources import UserFiles
from .values import CannotDecodeError
from .wrappers import Arrival, LaunchGate

Send = Callable[[dict[str, Any]], None]


class Remake:
    """One job's work. `job` has the fields of `EmitJob` in `gpu/emit_protocol.py`."""

    def __init__(
        self,
        job: Mapping[str, Any],
        files: UserFiles,
        importer: Importer,
        gate: LaunchGate,
        send: Send,
    ) -> None:
        self._job, self._files, self._send = job, files, send
        self._record, self._host = job["record"], job["record"]["host"]
        self._gate, gate.ignored = gate, 0
        modules = UserModules(files, importer, lambda: self._gate.ignored)
        self.finder = Finder(self._record, files, modules)
        self._follower = Follower(self._host, files, modules, self.finder.decode)
        self._call = KernelCall([], {})
        self._layers: list[Any] = []
        self.backend: Any = None
        self._overrides: dict[str, Any] = {}

    def find(self) -> list[Any]:
        """Imports the kernel, and gives its layers."""
        record = self._record
        os.environ.update(self._host["variables"])
        sys.argv = self._host["argv"] or [record["kernel"]["file"]]
        with contextlib.suppress(OSError):
            os.chdir(record["cwd"])
        sys.path.append(os.path.dirname(record["kernel"]["file"]))
        self._layers = self.finder.layers()
        self._send({"definition": place_in_kernel(self._layers[-1])})
        return self._layers

    def _todays_call(self) -> tuple[KernelCall, bool]:
        """Also says whether it is just the call that was recorded."""
        storages: dict[int, Any] = {}
        faults = []

        def decode(data: Any) -> Any:
            try:
                return self.finder.decode(data, storages)
            except CannotDecodeError as error:
                faults.append(error)
                return UNKNOWN

        data = self._record["call"]
        arguments = [decode(each) for each in data["arguments"]]
        recorded = KernelCall(arguments, {k: decode(v) for k, v in data["keywords"].items()})
        call = self._follower.follow(recorded, self._job["is_other_gpu"])
        if not call.is_whole:
            raise self._refusal(f"an argument of the launch can't be made again: {faults[0]}")
        return call, call is recorded

    def _refusal(self, message: str) -> RefusalError:
        places: list[Place] = [place_in_kernel(self._layers[-1]), *self._follower.place()]
        return RefusalError(message, *places)

    def launch(self) -> tuple[Arrival, dict[str, Any]]:
        """Gives what Triton would compile, and the report's fields that describe the launch."""
        import triton

        record, job, declared = self._record, self._job, self._host["declared"]
        self.backend = triton.compiler.make_backend(
            triton.runtime.driver.active.get_current_target()
        )
        call, is_recorded = self._todays_call()
        self._call, is_same = call, is_recorded and not job["overrides"]
        overrides = dict(job["overrides"])
        if declared is not None:
            # What a signature gives wins over a config, as a flag does.
            overrides = {**call.keywords, **overrides}
            call.keywords = declaring.stand_ins(declared, self._layers[-1])
        self._check_parameters()
        self._check_callee()
        described = self._pin(overrides)
        arrival = self._gate.replay(self._layers, call.arguments, call.keywords, self._adjusted)
        function, source = self._layers[-1], arrival.source
        given = function.signature.bind(
            *arrival.arguments,
            **{k: v for k, v in arrival.keywords.items() if k in function.arg_names},
        )
        given.apply_defaults()
        bound = {name: given.arguments[name] for name in function.arg_names}
        if declared is not None:
            declaring.impose(declared, source, bound, self.backend)
        supplied = wrappers.encoded({k: arrival.keywords.get(k) for k in record["supplied"]})
        grid = self._grid(bound, is_same and supplied == record["supplied"])
        constants = {each.name: bound[each.name] for each in function.params if each.is_constexpr}
        known = self._host["fingerprints"]
        return arrival, {
            **described,
            "launch": grid
            and launch_of(grid, flattened(source.signature.values(), bound.values())),
            "constants": wrappers.encoded(constants),
            "notes": call.notes,
            "is_stale": call.is_stale,
            "is_unedited": all(fingerprint(each) in known for each in self._files.texts.values()),
        }

    def _check_callee(self) -> None:
        """What host code makes as it runs is taken as it was recorded, unless that code changed."""
        record, finder, follower = self._record, self.finder, self._follower
        if finder.is_maker_edited() or follower.is_callee_edited(finder.maker, finder.taken):
            mark_stale(self._call, "the code that makes or picks the kernel has changed")
        # A function may put an autotuner around a kernel, and keep it in no global.
        if not record["kernel"]["entry"] and len(self._layers) <= len(record["kernel"]["wrappers"]):
            self._call.keywords.update({k: finder.decode(v) for k, v in record["supplied"].items()})
            if follower.is_edited:
                mark_stale(self._call, "the code that wraps the kernel may have changed")

    def _check_parameters(self) -> None:
        """Python would bind a call by position, so one that wasn't followed must fit as it did."""
        before, now = self._record["kernel"]["parameters"], self._layers[-1].arg_names
        given = len(self._call.arguments)
        is_followed = self._host["frames"] and self._host["is_direct"] and not self._call.is_stale
        if not is_followed and before[:given] != now[:given]:
            changes = [f"`{each}` is new" for each in now if each not in before]
            changes += [f"`{each}` is gone" for each in before if each not in now]
            how = ", ".join(changes) or "their order"
            raise self._refusal(f"the kernel's parameters have changed ({how}): {self._remedy}")

    @property
    def _remedy(self) -> str:
        if self._host["declared"] is not None:
            return "dump it again with a new --signature"
        return "change the call to fit, or capture the launch again"

    def _pin(self, overrides: dict[str, Any]) -> dict[str, Any]:
        """Leaves each autotuner one config, and has the overrides win wherever they are set."""
        call, chosen = self._call, self._job["config"]
        described: dict[str, Any] = {}
        for place, name in enumerate(self._layers[-1].arg_names[: len(call.arguments)]):
            call.arguments[place] = overrides.pop(name, call.arguments[place])
        supplied = wrappers.supplied_by(self._layers)
        call.keywords.update({k: v for k, v in overrides.items() if k not in supplied})
        for tuner in filter(wrappers.is_tuner, self._layers):
            listed = list(tuner.configs)
            table = [wrappers.encoded(each.all_kwargs()) for each in listed]
            kept = wrappers.kept_by_pruning(tuner, call.arguments, call.keywords)
            if described:
                config = wrappers.followed_config(tuner, kept, {**self._record, "shown": None})
            elif chosen is None:
                config = wrappers.followed_config(tuner, kept, self._record)
            elif chosen not in range(len(listed)):
                raise self._refusal(f"the autotuner has no config {chosen + 1}, only {len(listed)}")
            elif (config := listed[chosen]) not in kept:
                call.notes.append("the autotuner prunes this config for this launch")
            index = next((at for at, each in enumerate(listed) if each is config), None)
            described = described or {"configs": table, "config": index}
            wrappers.pin_config(tuner, config, overrides)
            if self._host["declared"] is not None:
                tuner.configs[0].pre_hook = None
        for layer in filter(wrappers.is_heuristics, self._layers):
            wrappers.pin_heuristics(layer, overrides, self._without_heuristic)
        self._overrides = overrides
        return described

    def _without_heuristic(self, name: str, error: Exception) -> Any:
        if self._host["declared"] is not None:
            raise self._refusal(
                f"the heuristic for `{name}` needs more than types: add {name}=VALUE to --signature"
            )
        if not isinstance(error, LostError) or name not in self._record["supplied"]:
            raise error
        self._call.notes.append(f"`{name}` is as captured: its heuristic reads a tensor's contents")
        return self.finder.decode(self._record["supplied"][name])

    def _adjusted(self, arrival: Arrival) -> Arrival:
        """Checks the call that reached the jitted function, so as to say plainly what is wrong."""
        function, keywords = self._layers[-1], arrival.keywords
        declared, names = self._host["declared"], function.arg_names
        keywords.update(self._overrides)
        options = vars(self.backend.parse_options({}))
        for name, value in self._host["options"].items():
            keywords.setdefault(name, value)
        for name in [each for each in keywords if each not in names and each not in options]:
            if (
                name not in self._job["foreign_options"]
                or name in self._record["kernel"]["parameters"]
            ):
                raise self._refusal(
                    f"the launch passes `{name}`, which is neither a parameter of the kernel nor "
                    f"an option for this GPU: {self._remedy}"
                )
            if keywords.pop(name) is not None and declared is None:
                self._call.notes.append(f"`{name}` was left out, as this GPU has no such option")
        try:
            function.signature.bind(*arrival.arguments, **{k: 0 for k in keywords if k in names})
        except TypeError as error:
            raise self._refusal(
                f"the launch doesn't fit the kernel's parameters ({error}): {self._remedy}"
            ) from None
        return Arrival(arrival.arguments, declaring.passable(keywords))

    def _grid(self, bound: dict[str, Any], is_same: bool) -> list[int] | None:
        if not self._record["grid"] or self._call.is_stale:
            return None
        if is_same and not self._follower.is_grid_edited():
            return list(self._record["grid"])
        # The IR doesn't depend on the grid, so it may stay unknown.
        with contextlib.suppress(Exception):
            grid = self._follower.grid(self._job["is_other_gpu"])
            return [*map(int, grid(bound) if callable(grid) else grid), 1, 1][:3]
        return None
