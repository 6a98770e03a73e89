"""The autotuner around a captured kernel: its list, and which config the IR was made with."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .files import InputError, read_text
from .launch import is_in_a_dump

SOURCE_FILE = "source.json"
# It has constants and options alike, as source.json writes them.
Config = Mapping[str, Any]


@dataclass(frozen=True)
class Autotuning:
    configs: tuple[Config, ...]
    shown: int
    # Whether a real GPU timed the list, and found this config the fastest.
    is_measured: bool

    @property
    def config(self) -> Config:
        return self.configs[self.shown]

    @property
    def has_choice(self) -> bool:
        return len(self.configs) > 1

    def lists(self, changes: Config) -> bool:
        """Whether the list has a config that differs from the one shown in just these."""
        return {**self.config, **changes} in self.configs

    def others(self) -> list[tuple[int, dict[str, int]]]:
        """It gives each other config's place, and the numbers that it changes, the fewest first."""
        found = [
            (
                number,
                {name: value for name, value in each.items() if self.config.get(name) != value},
            )
            for number, each in enumerate(self.configs)
        ]
        plain = (e for e in found if e[1] and all(isinstance(v, int) for v in e[1].values()))
        return sorted(plain, key=lambda each: len(each[1]))


def autotuning_in(record: Any) -> Autotuning | None:
    """It takes a source.json, and gives None if that has no autotuner or can't be used."""
    configs = record.get("configs") if isinstance(record, Mapping) else None
    if not isinstance(configs, list) or not all(isinstance(each, dict) for each in configs):
        return None
    shown = record.get("shown")
    if type(shown) is not int or shown not in range(len(configs)):
        return None
    return Autotuning(tuple(configs), shown, record.get("is_pretend") is False)


def autotuning_beside(dump: Path) -> Autotuning | str | None:
    """It gives the reason, in place of a list, for a file that can't be read."""
    path = dump.with_name(SOURCE_FILE)
    try:
        return autotuning_in(json.loads(read_text(path).text)) if os.path.isfile(path) else None
    except InputError as error:
        why = str(error)
    except (ValueError, RecursionError) as error:
        why = f"{path}: it is damaged ({error})"
    return why if is_in_a_dump(dump) else None
