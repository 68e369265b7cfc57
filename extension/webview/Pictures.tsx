// Draws images that were pasted or that a tool returned. They go on a canvas, so that the page's
// content security policy does not have to let any image load.
import { useEffect, useRef, useState } from "preact/hooks";
import { IconButton } from "./widgets";

/** Providers refuse a larger image in a request that has many images. */
const MAX_SIDE_PIXELS = 2000;
const MAX_BASE64_CHARS = 4_900_000;
const THUMBNAIL_PIXELS = 96;

function draw(bitmap: ImageBitmap, canvas: HTMLCanvasElement, longestSide: number): void {
  const scale = Math.min(longestSide / Math.max(bitmap.width, bitmap.height), 1);
  canvas.width = Math.ceil(bitmap.width * scale);
  canvas.height = Math.ceil(bitmap.height * scale);
  canvas.getContext("2d")?.drawImage(bitmap, 0, 0, canvas.width, canvas.height);
}

/** Returns the image in base64, at a size that every provider takes. */
export async function encodePicture(file: Blob): Promise<string> {
  const canvas = document.createElement("canvas");
  draw(await createImageBitmap(file), canvas, MAX_SIDE_PIXELS);
  const lossless = canvas.toDataURL("image/png");
  const url = lossless.length < MAX_BASE64_CHARS ? lossless : canvas.toDataURL("image/jpeg", 0.85);
  return url.slice(url.indexOf(",") + 1);
}

export function Picture({ base64, label, pixels }: { base64: string; label: string; pixels: number }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  useEffect(() => {
    const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
    void createImageBitmap(new Blob([bytes])).then((bitmap) => {
      if (canvas.current) draw(bitmap, canvas.current, pixels);
    });
  }, [base64, pixels]);
  return <canvas ref={canvas} class="picture" role="img" aria-label={label} />;
}

export function Thumbnail({ base64, onRemove }: { base64: string; onRemove: () => void }) {
  return (
    <span class="thumbnail">
      <Picture base64={base64} label="Pasted image" pixels={THUMBNAIL_PIXELS} />
      <IconButton icon="close" label="Remove the image" onClick={onRemove} />
    </span>
  );
}

/** Draws the images of a message that was sent. A click shows one in full. */
export function SentPictures({ images }: { images: { base64: string }[] }) {
  const [enlarged, setEnlarged] = useState<number>();
  return (
    <>
      {images.map(({ base64 }, index) => (
        <button
          key={index}
          type="button"
          class={index === enlarged ? "enlarged harmless" : "thumbnail harmless"}
          onClick={() => setEnlarged(index === enlarged ? undefined : index)}
        >
          <Picture
            base64={base64}
            label="Attached image"
            pixels={index === enlarged ? MAX_SIDE_PIXELS : THUMBNAIL_PIXELS}
          />
        </button>
      ))}
    </>
  );
}
