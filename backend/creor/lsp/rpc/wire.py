"""The `creor/*` methods. The extension's types are generated from these tables."""

from pydantic import ConfigDict, Field, NonNegativeInt, PositiveInt
from pydantic.alias_generators import to_camel

from creor.agent.slash.registry import SlashCommand
from creor.agent.slash.stored_items import Entry, Kind
from creor.protocol.approvals import Approval, Decision, Scope
from creor.protocol.base import Model
from creor.protocol.board import Board
from creor.protocol.changes import TurnChanges, UndoReport
from creor.protocol.editor_models import EditorModel, EditorReply, EditorRequest
from creor.protocol.events import Event, Failure, Meter
from creor.protocol.settings import Effort, SandboxMode, Settings
from creor.sessions.store import SessionSummary


class InFolder(Model):
    # This is any URI inside a workspace folder. The default is the folder of the last chat.
    folder: str | None = None


class Position(Model):
    line: NonNegativeInt
    character: NonNegativeInt


class Range(Model):
    start: Position
    end: Position


class CommandArguments(InFolder):
    model_config = ConfigDict(alias_generator=to_camel)

    session_id: str | None = None


class EditorProblem(Model):
    range: Range
    message: str
    severity: int | None = Field(None, ge=1, le=4)


class PlaceArguments(InFolder):
    uri: str | None = None
    range: Range | None = None
    new: bool = False


class ChooseArguments(Model):
    prompt_id: str
    title: str


class ChatArguments(CommandArguments):
    prompt: str
    uri: str | None = None
    range: Range | None = None
    images: list[str] = []  # Each is encoded in base64.
    resends: str | None = None  # The selection and images of this turn are sent again.
    problems: dict[str, list[EditorProblem]] | None = None  # @problems uses these, keyed by URI.
    terminal: str | None = Field(None, max_length=1_000_000)  # @terminal uses this text.


class Done(Model):
    pass


class SessionParams(Model):
    session_id: str


class EventParams(SessionParams):
    event: Event


class ApprovalParams(SessionParams):
    """Sent again, with what is still undecided, whenever a review moves on."""

    approval: Approval
    decisions: int = 0  # This counts the decisions so far. Amending the proposal is not one.


class ApprovalId(Model):
    approval_id: str


class AnswerParams(ApprovalId):
    decision: Decision


class DecideParams(ApprovalId):
    """One hunk; with no hunk, one file; with no file, all.

    Accepting a file or all never takes a hunk that was rejected. Rejecting one also takes back
    the hunks that were accepted, unless `keep_accepted` is set.
    """

    accept: bool
    path: str | None = None
    hunk_id: str | None = None
    keep_accepted: bool = False


class UndecideParams(ApprovalId):
    """Takes back the decision on one hunk; with no hunk, on one file; with no file, on all."""

    path: str | None = None
    hunk_id: str | None = None


class ProposalParams(ApprovalId):
    path: str


class AmendParams(ProposalParams):
    text: str


class Texts(Model):
    left: str
    right: str


class ConfigureParams(InFolder):
    model: str | None = None
    keys: dict[str, str] = Field({}, repr=False)
    base_urls: dict[str, str] = {}
    effort: Effort | None = None


class ProviderInfo(Model):
    id: str
    label: str
    needs_key: bool
    default_model: str | None


class ModelStatus(Model):
    model: str | None
    problem: Failure | None
    providers: list[ProviderInfo]


class Models(Model):
    models: list[str]


class EditorModelList(Model):
    models: list[EditorModel]


class ModelRequestParams(Model):
    id: str
    request: EditorRequest


class ModelText(Model):
    id: str
    text: str


class SettingsParams(InFolder):
    """With no session, a new one is made. With no settings, none change."""

    session_id: str | None = None
    settings: Settings | None = None


class SessionSettings(SessionParams):
    folder: str  # This is the folder's URI, as the editor gave it.
    settings: Settings
    sandbox: SandboxMode  # This is the mode in force, wherever it was set.
    sandbox_problem: str | None
    effort: Effort | None  # This is the effort in force, wherever it was set.
    meanings: dict[str, dict[str, str]]
    commands: list[SlashCommand]


class GrantsParams(InFolder):
    session_id: str | None = None
    revoke: list[str] = []


class ListedGrant(Model):
    id: str
    scope: Scope
    tool: str
    text: str


class Grants(Model):
    grants: list[ListedGrant]


class FindFilesParams(InFolder):
    query: str = Field(max_length=200)
    folders: bool = False  # Find folders too. Their paths end in a slash.


class FoundFiles(Model):
    paths: list[str]


class FoundSymbol(Model):
    path: str
    name: str


class FoundSymbols(Model):
    symbols: list[FoundSymbol]


class HistoryParams(SessionParams):
    limit: PositiveInt | None = None  # Return about this many records, counted from the end.
    before: NonNegativeInt | None = None  # Pass a page's `earlier` to get the page before it.


class SessionHistory(Model):
    events: list[Event]
    changes: list[TurnChanges]
    earlier: int  # This is 0 when there is no earlier page.
    meter: Meter | None
    board: list[Board]  # This holds the latest state of each kind.
    job_logs: dict[str, str]  # This holds the end of each command's output, by the job's ID.


class SessionsParams(InFolder):
    query: str = Field("", max_length=200)
    limit: PositiveInt = 100


class SessionList(Model):
    sessions: list[SessionSummary]


class RenameParams(SessionParams):
    title: str


class Exported(Model):
    markdown: str


class EntriesParams(InFolder):
    kind: Kind
    remove: str | None = None


class Entries(Model):
    entries: list[Entry]


class TurnParams(Model):
    turn: str


class TurnFileParams(TurnParams):
    path: str
    hunk_id: str | None = None


class PutBackParams(TurnParams):
    id: str  # This names one of the turn's `taken_back`.


class KeepParams(TurnParams):
    path: str | None = None
    hunk_id: str | None = None


class ReplayParams(TurnParams):
    undo: bool
    skip_conflicts: bool = False


class RewindParams(SessionParams, TurnParams):
    files: bool
    conversation: bool
    skip_conflicts: bool = False


# The editor sends these requests. Each entry gives the parameters and the result.
REQUESTS: dict[str, tuple[type[Model], type[Model]]] = {
    "creor/configure": (ConfigureParams, ModelStatus),
    "creor/models": (InFolder, Models),
    "creor/sessions": (SessionsParams, SessionList),
    "creor/history": (HistoryParams, SessionHistory),
    "creor/rename": (RenameParams, Done),
    "creor/delete": (SessionParams, Done),
    "creor/export": (SessionParams, Exported),
    "creor/settings": (SettingsParams, SessionSettings),
    "creor/grants": (GrantsParams, Grants),
    "creor/entries": (EntriesParams, Entries),
    "creor/findFiles": (FindFilesParams, FoundFiles),
    "creor/findSymbols": (FindFilesParams, FoundSymbols),
    "creor/close": (SessionParams, Done),
    "creor/answer": (AnswerParams, Done),
    "creor/decide": (DecideParams, Done),
    "creor/undecide": (UndecideParams, Done),
    "creor/proposal": (ProposalParams, Texts),
    "creor/amend": (AmendParams, Done),
    "creor/changes": (TurnParams, TurnChanges),
    "creor/changedFile": (TurnFileParams, Texts),
    "creor/keep": (KeepParams, TurnChanges),
    "creor/takeBack": (TurnFileParams, TurnChanges),
    "creor/putBack": (PutBackParams, TurnChanges),
    "creor/replay": (ReplayParams, UndoReport),
    "creor/rewind": (RewindParams, UndoReport),
}
# The server sends these requests.
CLIENT_REQUESTS: dict[str, tuple[type[Model], type[Model]]] = {
    "creor/editorModels": (Done, EditorModelList),
    "creor/modelRequest": (ModelRequestParams, EditorReply),
}
# The server sends these notifications.
NOTIFICATIONS: dict[str, type[Model]] = {
    "creor/event": EventParams,
    "creor/approval": ApprovalParams,
    "creor/approvalEnd": ApprovalId,
}
