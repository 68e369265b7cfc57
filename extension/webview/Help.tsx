// Draws the page that lists the slash commands, the mentions and the keys.
import type { SlashCommand } from "../src/wire.generated";
import { post, runCommand } from "./host";
import { describeCommands } from "./suggestions";
import { Button, Page } from "./widgets";

const MENTIONS = new Map([
  ["@name", "A file or a folder"],
  ["@name:10-20", "Some lines of a file"],
  ["@#name", "A function, class or other symbol"],
  ["@problems", "The editor's errors and warnings"],
  ["@terminal", "The last commands and their output"],
]);
const KEYS = new Map([
  ["Ctrl+Alt+K", "Open the chat"],
  ["Ctrl+Alt+J", "Edit the selected code in place"],
  ["Shift+Enter", "Start a new line"],
  ["↑", "Recall an earlier prompt"],
  ["Esc", "Stop the turn"],
  ["Shift+Tab", "Switch to the next mode"],
  ["Alt+Enter", "Allow the card. With Shift, decline it"],
  ["Alt+↑", "Go to the card or the timeline"],
  ["Alt+Y, Alt+N", "In an editor, keep or undo a change"],
  ["Alt+], Alt+[", "Go to the next or the previous change"],
]);

/** The backend writes a command's words in backticks, and these become code. */
function WithCode({ text }: { text: string }) {
  return <>{text.split("`").map((part, index) => (index % 2 ? <code>{part}</code> : part))}</>;
}

function Definitions({ title, entries }: { title: string; entries: Map<string, string> }) {
  return (
    <>
      <h3>{title}</h3>
      <dl>
        {[...entries].map(([term, meaning]) => (
          <>
            <dt>{term}</dt>
            <dd>
              <WithCode text={meaning} />
            </dd>
          </>
        ))}
      </dl>
    </>
  );
}

export function Help({ commands }: { commands: SlashCommand[] }) {
  const sorted = [...describeCommands(commands)].toSorted(([one], [other]) => one.localeCompare(other));
  return (
    <Page title="Help" onClose={() => post({ type: "dismiss", what: "showsHelp" })}>
      <Button look="link" onClick={() => runCommand("getStarted")}>
        Open the walkthrough
      </Button>
      <Definitions title="Commands" entries={new Map(sorted)} />
      <Definitions title="Mentions" entries={MENTIONS} />
      <Definitions
        title={/Mac/.test(navigator.userAgent) ? "Keys, with Cmd+Ctrl for Ctrl+Alt" : "Keys"}
        entries={KEYS}
      />
    </Page>
  );
}
