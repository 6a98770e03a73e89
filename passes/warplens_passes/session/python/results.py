"""What is known about one Python file at one moment. Reading it starts no work."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from ...base.causes import linked, speaking_for
from ...base.findings import Finding
from ...base.settings import Settings
from ...base.source_file import SourceFile
from ...base.wording import count
from ...inputs.python_file import PythonFile
from ...rules import options_ignored
from .findings import findings_of
from .instance import Instance


@dataclass(frozen=True, eq=False, repr=False)
class PythonResults:
    file: SourceFile
    settings: Settings
    instances: list[Instance]
    # This says why there is no Triton to ask, and is empty when there is.
    unavailable: str = ""

    def findings(self) -> list[Finding]:
        """A finding in another file than the one that was analysed names that file."""
        return list(self._findings)

    @cached_property
    def _findings(self) -> list[Finding]:
        every = (
            (each, instance)
            for instance in self.instances
            for each in filter(self._is_wanted, findings_of(instance))
        )
        found = map(self._merged, linked(every, lambda each: _keys(*each)))
        return sorted(found, key=lambda each: (str(each.file.path) if each.file else "", each.span))

    def _is_wanted(self, finding: Finding) -> bool:
        assert finding.file is not None
        is_silenced = PythonFile.of(finding.file).is_silenced(finding)
        return self.settings.wants(finding.code) and not is_silenced

    def _merged(self, group: list[tuple[Finding, Instance]]) -> Finding:
        """Launches and targets share a finding, and the worst of them speaks for the rest."""
        (finding, instance), *rest = sorted(group, key=lambda each: each[0].rank)
        finding = _speaking_for(finding, instance, rest)
        others = len({each.name for _, each in group}) - 1
        siblings = (each for each in self.instances if each.recipe.kernel == instance.recipe.kernel)
        has_siblings = (
            len({each.recipe.key for each in siblings if each.target == instance.target}) > 1
        )
        parts = [f"the launch with {instance.recipe.label}"] if has_siblings else []
        parts += [f"config {instance.config}"] if instance.config else []
        whose = f". For {', '.join(parts)}" if parts else ""
        whose += (
            f", and {count(others, 'other launch', 'other launches')}" if whose and others else ""
        )

        def local(file: SourceFile | None) -> SourceFile | None:
            return None if file is self.file else file

        return replace(
            finding,
            severity=self.settings.severity.get(finding.code, finding.severity),
            message=finding.message + whose,
            related=tuple(replace(each, file=local(each.file)) for each in finding.related),
            file=local(finding.file),
            parts=tuple(replace(each, file=local(each.file)) for each in finding.parts),
        )


def _keys(finding: Finding, instance: Instance) -> Iterator[Hashable]:
    """An error or a doubt about the source is only the same as one with the same words."""
    doubt = finding.message if finding.code == options_ignored.CODE else ""
    detail = instance.fault.message if instance.fault else doubt
    return ((each.code, each.file, each.span, detail) for each in finding.places)


def _speaking_for(
    finding: Finding, instance: Instance, rest: list[tuple[Finding, Instance]]
) -> Finding:
    """It quotes the worst for each other target, and what else this launch has at these places."""
    targets, quoted = {instance.target}, []
    for other, its in rest:
        if (its is instance or its.target not in targets) and not its.fault:
            quoted.append(other)
        targets.add(its.target)
    return speaking_for(finding, [other for other, _ in rest], quoted)
