// What requests leave for later ones.
export const session = {
  config: undefined,
  sources: [],
  secretSources: [],
  warnings: [],
  /** Views, scopes, overrides, subscriptions and flags, by the runner's names. */
  held: new Map(),
  /** These outlast a load. */
  stores: new Map(),
};

export const hold = (name, thing) => void session.held.set(name, thing);
export const secretSource = (scheme) => session.secretSources.find((source) => source.scheme === scheme);
