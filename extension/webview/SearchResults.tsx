// Draws the output of a search, in which each file and each page is a link.
import { referenceAtStartOf } from "./fileReferences";
import { post } from "./host";

const FILE_SEARCHES = ["grep", "glob", "find_files", "codesearch", "lsp"];
const WEB_ADDRESS = /(https?:\/\/[^\s<>"]+)/;

export function isSearch(tool: string): boolean {
  return tool === "websearch" || FILE_SEARCHES.includes(tool);
}

function FileLine({ line }: { line: string }) {
  const found = referenceAtStartOf(line);
  // A line without a number is a file's name, or else a sentence of the tool's own.
  const isSentence = found?.end === line.length && /[.\]]$/.test(line);
  if (!found || isSentence) return <>{line}</>;
  const open = () => post({ type: "showPlace", ...found.reference });
  return (
    <>
      <button type="button" class="link harmless" onClick={open}>
        {line.slice(0, found.end)}
      </button>
      {line.slice(found.end)}
    </>
  );
}

function WebLine({ line }: { line: string }) {
  // Splitting at a group leaves the addresses at the odd indexes.
  return <>{line.split(WEB_ADDRESS).map((part, index) => (index % 2 ? <a href={part}>{part}</a> : part))}</>;
}

export function SearchResults({ tool, text }: { tool: string; text: string }) {
  const Line = tool === "websearch" ? WebLine : FileLine;
  return (
    <pre class="output" tabIndex={0} aria-label="Output">
      {text.split("\n").map((line) => (
        <>
          <Line line={line} />
          {"\n"}
        </>
      ))}
    </pre>
  );
}
