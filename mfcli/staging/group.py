"""An input's outputs: written under hidden names, and given their own together on success."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from mfcli.errors import OutputError
from mfcli.staging import records
from mfcli.staging.destinations import Series, already_exists, check_destination, is_among
from mfcli.staging.records import Origin, Record, Standing
from mfcli.staging.temporaries import Temporaries, remove

Existing = Literal["refuse", "replace", "resume"]
"""What becomes of outputs that are already there."""


class Policy(NamedTuple):
    """What a task may do to the files that it finds."""

    existing: Existing = "refuse"
    spared: Sequence[Path] = ()
    """Inputs of other tasks, which are treated as its own are."""
    run: str = ""
    """Names a task that may be tried again, so that it knows what its first try wrote."""


class Staging:
    """A group of outputs that are published together. `staging` makes one."""

    def __init__(
        self, policy: Policy, inputs: Sequence[Path], origin: Origin, cleanup: ExitStack
    ) -> None:
        self._policy, self._origin = policy, origin
        self._inputs = [*inputs, *policy.spared]
        self._names = Temporaries(cleanup)
        self._earlier: list[Path] = []
        self.temporaries: dict[Path, Path] = {}
        self.is_whole = True
        """Whether the input was read in full."""
        self.kept: list[Path] = []
        """Outputs for which, on resuming, the file that was there has stayed."""
        self.warnings: list[str] = []

    def add(self, path: Path) -> Path:
        """Check that `path` can be written, and return the temporary name to write it under."""
        if path in self.temporaries:
            raise OutputError(f"two outputs would be named {path}")
        self._check(path)
        self.temporaries[path] = path  # so that an error in making the folder can name it
        self.temporaries[path] = self._names.name_in(path.parent, path.suffix)
        return self.temporaries[path]

    def expect(self, series: Series) -> None:
        """Before the work, announce a series whose members `add` will get as they turn up.

        On success, the members that an earlier run wrote and that are left over are removed.
        """
        earlier = [path for path in series.existing() if not is_among(path, self._inputs)]
        for path in (series.member(1), *filter(records.read_record, earlier)):
            self._check(path)
        self._earlier += earlier

    def publish(self) -> None:
        """Give each output its name, the first one last: if that is there, all are."""
        made = {
            path: Record.of(path, temporary, self._origin, self.is_whole, self._policy.run)
            for path, temporary in self.temporaries.items()
        }
        replaceable = set(filter(self._may_replace, made))
        with ExitStack() as rollback:
            for path, temporary in reversed(self.temporaries.items()):
                is_attached = records.attach(made[path], temporary)
                if path in replaceable:
                    temporary.replace(path)
                elif _rename_unless_taken(temporary, path):
                    rollback.callback(remove, path)
                else:
                    self._keep(path)
                    continue
                if not is_attached:
                    records.write_beside(made[path], path)
            rollback.pop_all()
        for path in self._earlier:
            if path not in made:
                self._remove_left_over(path)

    def _check(self, path: Path) -> None:
        may_exist = self._policy.existing != "refuse" or self._is_from_first_try(path)
        check_destination(path, overwrite=may_exist, inputs=self._inputs)
        if self._policy.existing == "resume":
            resumable(path, self._origin)

    def _is_from_first_try(self, path: Path) -> bool:
        record = records.read_record(path) if self._policy.run else None
        return record is not None and record.run == self._policy.run and record.describes(path)

    def _may_replace(self, path: Path) -> bool:
        if self._policy.existing == "replace" or self._is_from_first_try(path):
            return True
        is_resuming = self._policy.existing == "resume"
        return is_resuming and resumable(path, self._origin) is Standing.OUTDATED

    def _keep(self, path: Path) -> None:
        if self._policy.existing != "resume":
            raise already_exists(path)
        self.kept.insert(0, path)
        if resumable(path, self._origin) is Standing.EDITED:
            self.warnings.append(edited_warning(path))

    def _remove_left_over(self, path: Path) -> None:
        record = records.read_record(path)
        if record and record.describes(path) and self._may_replace(path):
            records.remove_with_record(path)
            if self._policy.existing == "resume":
                self.warnings.append(
                    f"{path} was out of date and has no successor, so it is removed"
                )
        elif os.path.lexists(path):
            self.warnings.append(f"{path} is not from this run; mf removes only its own files")


@contextmanager
def staging(
    policy: Policy | None = None, inputs: Sequence[Path] = (), origin: Origin | None = None
) -> Iterator[Staging]:
    """Collect outputs, and publish all of them if the block succeeds and none if it fails.

    None of `inputs` is ever replaced or removed.
    """
    with ExitStack() as cleanup:
        group = Staging(policy or Policy(), inputs, origin or Origin(), cleanup)
        try:
            yield group
            group.publish()
        except OSError as error:
            if not group.temporaries:
                raise
            raise _unwritable(error, group.temporaries) from error
        except OutputError as error:
            for path, temporary in group.temporaries.items():
                error.args = (str(error).replace(temporary.name, path.name),)
            raise


def resumable(path: Path, origin: Origin) -> Standing:
    """The standing of an output that may be there. That of another input is refused."""
    found = records.standing(path, origin) if os.path.lexists(path) else Standing.UNKNOWN
    if found is Standing.OF_ANOTHER_INPUT:
        raise OutputError(f"{path} was made from another input; choose another -o, or --overwrite")
    return found


def edited_warning(path: Path) -> str:
    return f"{path} is out of date, but has been edited and so is kept; remove it to get a new one"


def _rename_unless_taken(temporary: Path, path: Path) -> bool:
    try:
        os.link(temporary, path)  # Unlike a rename, this fails if another run got there first.
    except OSError:  # So it does on memory cards and network shares that have no hard links.
        if os.path.lexists(path):
            return False
        temporary.rename(path)
    return True


def _unwritable(error: OSError, temporaries: dict[Path, Path]) -> OutputError:
    named = [path for path, temporary in temporaries.items() if temporary.name in str(error)]
    first, *others = named or temporaries
    what = f"the outputs in {first.absolute().parent}" if others else first
    culprit = f" ({error.filename})" if error.filename and not named else ""
    return OutputError(f"cannot write {what}: {error.strerror or error}{culprit}")
