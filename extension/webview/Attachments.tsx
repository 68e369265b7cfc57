// Draws what is attached to the message in the composer, and reads what is pasted or dropped.
import type { UnsentMessage } from "../src/shared/state";
import type { ComposerContents } from "./composerContents";
import { post } from "./host";
import { encodePicture, Thumbnail } from "./Pictures";
import { Icon, IconButton } from "./widgets";

const MAX_TEXT_BYTES = 1_000_000;
/** VS Code lists the dragged tabs or files under one of these. The last may hold only the first. */
const URI_LIST_TYPES = ["application/vnd.code.uri-list", "text/uri-list"];

/** A file from outside the editor has no path that the backend could read, so its content is sent. */
export async function readAttachment(file: File): Promise<UnsentMessage> {
  if (file.type.startsWith("image/") && file.type !== "image/svg+xml") {
    const image = await encodePicture(file).catch(() => undefined);
    if (!image) throw new Error(`${file.name} cannot be read as an image.`);
    return { text: "", images: [image] };
  }
  const text = file.size <= MAX_TEXT_BYTES ? await file.text().catch(() => undefined) : undefined;
  if (text === undefined || text.includes("\0")) {
    throw new Error(`${file.name} is not an image, or a text of up to 1 MB. Attach it with the paperclip.`);
  }
  return { text: "", texts: [{ name: file.name, text }] };
}

export function droppedUris(transfer: DataTransfer): string[] {
  const list = URI_LIST_TYPES.map((type) => transfer.getData(type)).find(Boolean) ?? "";
  return list.split(/\r?\n/).filter((line) => /^(file|vscode-remote):/.test(line));
}

function nameIn(uri: string): string {
  return decodeURIComponent(uri.replace(/\/$/, "").split("/").at(-1) ?? uri);
}

interface PillProps {
  name: string;
  onOpen?: () => void;
  onRemove: () => void;
}

function Pill({ name, onOpen, onRemove }: PillProps) {
  const label = (
    <>
      <Icon name="file" /> <span>{name}</span>
    </>
  );
  return (
    <span class="pill">
      {onOpen ? (
        <button type="button" class="harmless" title={`Open ${name}`} onClick={onOpen}>
          {label}
        </button>
      ) : (
        <span>{label}</span>
      )}
      <IconButton icon="close" label={`Remove ${name}`} onClick={onRemove} />
    </span>
  );
}

interface AttachmentsProps {
  contents: ComposerContents;
  error: string;
  onChange: (change: Partial<ComposerContents>) => void;
}

export function Attachments({ contents: { images, files, texts }, error, onChange }: AttachmentsProps) {
  if (!images.length && !files.length && !texts.length && !error) return null;
  return (
    <div class="pictures">
      {images.map((image, index) => (
        <Thumbnail base64={image} onRemove={() => onChange({ images: images.toSpliced(index, 1) })} />
      ))}
      {files.map((uri, index) => (
        <Pill
          key={uri}
          name={nameIn(uri)}
          onOpen={() => post({ type: "openUri", uri })}
          onRemove={() => onChange({ files: files.toSpliced(index, 1) })}
        />
      ))}
      {texts.map(({ name }, index) => (
        <Pill name={name} onRemove={() => onChange({ texts: texts.toSpliced(index, 1) })} />
      ))}
      {error && <p role="alert">{error}</p>}
    </div>
  );
}
