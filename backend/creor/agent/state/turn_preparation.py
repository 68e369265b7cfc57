"""The work that a turn starts in the background, so that it is done while the model thinks."""

from creor.agent.state.background_tasks import log_failure
from creor.agent.state.project import Project
from creor.protocol.base import CreorError
from creor.workspace.journal.housekeeping import enforce_quota


def prepare_for_turn(project: Project, *, needs_snapshot: bool) -> None:
    """Trim the journal, and take the snapshot that commands need. This blocks.

    Some changes send no event, so each turn has the tree listed again.
    """
    # In a draft that is an overlay, the search cache has a listing of its own.
    project.intelligence.search_cache.forget_listing()
    try:
        enforce_quota(project.journal)
        if needs_snapshot:
            project.recorder.rescan()
        else:
            project.tree_index.forget()
    except (CreorError, OSError) as error:
        # The first edit or command meets the same error, and then tells the user what it means.
        log_failure("Preparing undo", error)
