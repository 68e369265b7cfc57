// Reads one file from a zip archive, such as a wheel. Node has no module for that.
import { promisify } from "node:util";
import { inflateRaw } from "node:zlib";

const END_SIGNATURE = Buffer.from("PK\x05\x06", "latin1");
const DIRECTORY_ENTRY_BYTES = 46;
const FILE_HEADER_BYTES = 30;
const METHOD_STORED = 0;

/** Returns the first file whose name ends with `suffix`. Pass only an archive that was verified. */
export async function readFromZip(archive: Buffer, suffix: string): Promise<Buffer> {
  const end = archive.lastIndexOf(END_SIGNATURE);
  const entryCount = archive.readUInt16LE(end + 10);
  let entry = archive.readUInt32LE(end + 16);
  for (let index = 0; index < entryCount; index++) {
    const nameStart = entry + DIRECTORY_ENTRY_BYTES;
    const nameEnd = nameStart + archive.readUInt16LE(entry + 28);
    if (archive.toString("utf8", nameStart, nameEnd).endsWith(suffix)) return readEntry(archive, entry);
    const extraBytes = archive.readUInt16LE(entry + 30);
    const commentBytes = archive.readUInt16LE(entry + 32);
    entry = nameEnd + extraBytes + commentBytes;
  }
  throw new Error(`The archive has no file that ends with ${suffix}.`);
}

async function readEntry(archive: Buffer, entry: number): Promise<Buffer> {
  const method = archive.readUInt16LE(entry + 10);
  const compressedBytes = archive.readUInt32LE(entry + 20);
  const header = archive.readUInt32LE(entry + 42);
  const nameBytes = archive.readUInt16LE(header + 26);
  const extraBytes = archive.readUInt16LE(header + 28);
  const start = header + FILE_HEADER_BYTES + nameBytes + extraBytes;
  const data = archive.subarray(start, start + compressedBytes);
  if (method === METHOD_STORED) return data;
  return promisify(inflateRaw)(data);
}
