"""The models that a server says have answered, so that one file does not mix the replies of two."""

from pathlib import Path

from alchemy_core.errors import AlchemyError
from alchemy_core.evaluate import Reply
from alchemy_core.runtime import log
from alchemy_core.utils.wording import quote


class AnsweringModels:
    """The names of the models in one file's replies. `asked` is the name in its requests."""

    def __init__(self, asked: str, journal: Path, *, may_mix: bool) -> None:
        self._asked = asked
        self._journal = journal
        self._may_mix = may_mix
        self._names: list[str] = []
        self._has_saved_without_name = False

    def admit(self, reply: Reply, *, is_saved: bool) -> None:
        """Note a reply's model. Refuse a second one, before its reply reaches the journal or the file."""
        if reply.error or reply.model in self._names:
            return
        if reply.model is None:
            if is_saved:
                self._has_saved_without_name = True
            return

        name = quote(reply.model)
        if self._names and not self._may_mix:
            first = quote(self._names[0])
            raise AlchemyError(
                f"stopped, because {name} answers after {first}, and one file would mix their replies\n"
                f"Serve {first} again, and the same command goes on. To start afresh, choose another --output, or "
                f"delete {self._journal}. For a router that picks among models, add --mixed-models."
            )

        self._names.append(reply.model)
        if self._asked.casefold() not in reply.model.casefold():  # an alias, or a server that ignores the name
            log.warning(f"you asked for {quote(self._asked)}, and {name} answers")
        if self._has_saved_without_name and not is_saved:
            log.warning(f"replies saved in {self._journal} name no model, so they may not be those of {name}")
