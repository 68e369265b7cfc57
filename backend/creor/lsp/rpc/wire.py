"""The `creor/*` methods. The extension's types are generated from these tables."""

from pydantic import ConfigDict, Field, NonNegativeInt, PositiveInt
from pydantic.alias_generators import to_camel

from creor.agent.drafting.listing import ListedDraft
from creor.agent.slash.registry import SlashCommand
from creor.agent.slash.stored_items import Entry, Kind
from creor.config.rules import Verdict
from creor.protocol.approvals import Approval, Decision, Scope
from creor.protocol.base import Model
from creor.protocol.board import Board
from creor.protocol.changes import FileDiff, RewindPreview, TurnChanges, UndoReport
from creor.protocol.drafts import DraftChange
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
    fork: bool = False  # The new chat begins as a copy of the chat file at `uri`.


class ChooseArguments(Model):
    prompt_id: str
    title: str


class AttachedText(Model):
    """Text that is in no file of the workspace, such as a selection in an untitled document."""

    name: str = Field(max_length=300)
    text: str = Field(max_length=1_000_000)


class ChatArguments(CommandArguments):
    prompt: str
    uri: str | None = None
    range: Range | None = None
    images: list[str] = []  # Each is encoded in base64.
    files: list[str] = Field([], max_length=100)  # These URIs are attached as mentions are.
    texts: list[AttachedText] = Field([], max_length=50)
    in_place: bool = False  # The prompt asks for an edit at `uri`, which is always reviewed.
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


class TestModelParams(ConfigureParams):
    sends_request: bool = False  # Otherwise the server is only asked for its list of models.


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
    model: str | None  # The next request goes to this model. It is None if none can be asked.
    config_problem: str | None  # This says what is wrong with a creor.json.
    effort: Effort | None  # This is the effort in force, wherever it was set.
    in_draft: bool  # The next message works in a draft, wherever that was set.
    meanings: dict[str, dict[str, str]]
    commands: list[SlashCommand]


class DraftList(Model):
    drafts: list[ListedDraft]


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
    line: int
    label: str  # This is the name, with that of its class if it has one.
    mention: str  # After an `@`, this attaches this very symbol.


class FoundSymbols(Model):
    symbols: list[FoundSymbol]


class ResolvePathsParams(InFolder):
    names: list[str] = Field(max_length=500)


class ResolvedPaths(Model):
    paths: dict[str, list[str]]  # For each name, these files have a path that ends in it.


class HistoryParams(SessionParams):
    limit: PositiveInt | None = None  # Return about this many records, counted from the end.
    before: NonNegativeInt | None = None  # Pass a page's `earlier` to get the page before it.


class SessionHistory(Model):
    events: list[Event]
    changes: list[TurnChanges]
    earlier: int  # This is 0 when there is no earlier page.
    meter: Meter | None
    board: list[Board]  # This holds the latest state of each kind.
    draft: DraftChange | None
    job_logs: dict[str, str]  # This holds the end of each command's output, by the job's ID.


class SessionsParams(InFolder):
    query: str = Field("", max_length=200)
    limit: PositiveInt = 100


class SessionList(Model):
    sessions: list[SessionSummary]


class RenameParams(SessionParams):
    title: str


class ForkParams(SessionParams):
    before_turn: str | None = None  # Without this, the whole session is copied.


class WithdrawParams(SessionParams):
    id: str  # This is the ID in the message's `steer` event.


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


class RewindPreviewParams(SessionParams, TurnParams):
    pass


class UnrewindParams(SessionParams):
    turns: list[str]  # These are the `turns` of the rewind's report.
    skip_conflicts: bool = False


class ChatChanges(Model):
    files: list[FileDiff]


class ChatFileParams(SessionParams):
    path: str


class ListedRule(Model):
    verdict: Verdict
    scope: str


class ListedConfigFile(Model):
    uri: str
    exists: bool
    rules: list[ListedRule]


class ListedServer(Model):
    name: str
    state: str
    detail: str  # This gives the number of its tools, or says what is wrong.
    can_restart: bool


class ListedSkill(Model):
    name: str
    description: str
    uri: str | None


class TrustState(Model):
    is_trusted: bool
    description: str  # This says what the project's file permits. It is empty if that is nothing.
    digest: str  # `creor/trust` takes this, so that it trusts only what the user has seen.


class Overview(Model):
    """What a settings page shows."""

    user_file: ListedConfigFile
    project_file: ListedConfigFile
    problem: str | None
    trust: TrustState
    grants: list[ListedGrant]
    servers: list[ListedServer]
    skills: list[ListedSkill]


class OverviewParams(InFolder):
    session_id: str | None = None


class TrustParams(OverviewParams):
    digest: str | None  # None withdraws the trust.


class ServerParams(InFolder):
    name: str


class AddServerParams(ServerParams):
    address: str = Field(max_length=10_000)  # This is a URL or a command line.


# The editor sends these requests. Each entry gives the parameters and the result.
REQUESTS: dict[str, tuple[type[Model], type[Model]]] = {
    "creor/configure": (ConfigureParams, ModelStatus),
    "creor/testModel": (TestModelParams, ModelStatus),
    "creor/models": (InFolder, Models),
    "creor/sessions": (SessionsParams, SessionList),
    "creor/history": (HistoryParams, SessionHistory),
    "creor/rename": (RenameParams, Done),
    "creor/delete": (SessionParams, Done),
    "creor/fork": (ForkParams, SessionParams),
    "creor/withdraw": (WithdrawParams, Done),
    "creor/export": (SessionParams, Exported),
    "creor/settings": (SettingsParams, SessionSettings),
    "creor/grants": (GrantsParams, Grants),
    "creor/overview": (OverviewParams, Overview),
    "creor/trust": (TrustParams, Done),
    "creor/addServer": (AddServerParams, Done),
    "creor/restartServer": (ServerParams, Done),
    "creor/drafts": (InFolder, DraftList),
    "creor/entries": (EntriesParams, Entries),
    "creor/findFiles": (FindFilesParams, FoundFiles),
    "creor/findSymbols": (FindFilesParams, FoundSymbols),
    "creor/resolvePaths": (ResolvePathsParams, ResolvedPaths),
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
    "creor/previewRewind": (RewindPreviewParams, RewindPreview),
    "creor/unrewind": (UnrewindParams, UndoReport),
    "creor/chatChanges": (SessionParams, ChatChanges),
    "creor/chatFile": (ChatFileParams, Texts),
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
    "creor/configChanged": InFolder,
}
