import { type Path, formatPath, isUnder } from "./value";

/** A field or an item of a YAML text, and the line that it starts on. */
export interface Part {
  key?: string;
  line: number;
  parts?: Part[];
}

/** The innermost field or item that a line belongs to. */
export function pathAt(parts: Part[], line: number): Path {
  const at = parts.findLastIndex((part) => part.line <= line);
  const part = parts[at];
  return part ? [part.key ?? at, ...pathAt(part.parts ?? [], line)] : [];
}

/** The line of a field, as the server spells its path. One that is missing has the line of what should hold it. */
export function lineOf(parts: Part[], path: string, above: Path = []): number | undefined {
  for (const [at, part] of parts.entries()) {
    const own = [...above, part.key ?? at];
    if (isUnder(path, formatPath(own))) return lineOf(part.parts ?? [], path, own) ?? part.line;
  }
  return undefined;
}
