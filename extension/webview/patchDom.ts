// Updates a streaming reply in place. Replacing its nodes would drop the user's selection.

function isSameKind(old: Node, fresh: Node): boolean {
  if (old.nodeName !== fresh.nodeName) return false;
  if (!(old instanceof Element && fresh instanceof Element)) return true;
  return (
    fresh.getAttributeNames().every((name) => old.getAttribute(name) === fresh.getAttribute(name)) &&
    old.className === fresh.className
  );
}

function patchText(old: Text, text: string): void {
  if (old.data === text) return;
  let same = 0;
  while (same < old.length && old.data[same] === text[same]) same++;
  old.replaceData(same, old.length - same, text.slice(same));
}

/** Makes the children of `target` equal to those of `source`, and keeps the nodes that fit. */
export function patchChildren(target: Node, source: Node): void {
  const oldNodes = [...target.childNodes];
  const freshNodes = [...source.childNodes];
  for (const [index, fresh] of freshNodes.entries()) {
    const old = oldNodes[index];
    if (!old) target.appendChild(fresh);
    else if (!isSameKind(old, fresh)) old.replaceWith(fresh);
    else if (old instanceof Text) patchText(old, fresh.textContent ?? "");
    else patchChildren(old, fresh);
  }
  for (const old of oldNodes.slice(freshNodes.length)) old.remove();
}
