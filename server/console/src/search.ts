import type { Summary } from "./api";

/** The entries that match, best first: by id, then by name, then by description. */
export function search(entries: Summary[], text: string): Summary[] {
  const sought = text.trim().toLowerCase();
  if (sought === "") return entries;
  const rankOf = ({ id, name, description }: Summary) =>
    [
      id === sought,
      name.toLowerCase() === sought,
      id.startsWith(sought),
      name.toLowerCase().startsWith(sought),
      `${id} ${name}`.toLowerCase().includes(sought),
      description.toLowerCase().includes(sought),
    ].indexOf(true);
  const ranked = entries.map((entry) => ({ entry, rank: rankOf(entry) })).filter(({ rank }) => rank >= 0);
  return ranked.sort((a, b) => a.rank - b.rank).map(({ entry }) => entry);
}
