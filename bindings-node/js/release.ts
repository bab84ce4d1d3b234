// Loads free the trees of collected views as they go. This covers a process that loads no more.
import { addon } from "./native.js";

let waiting = false;

const collections = new FinalizationRegistry<undefined>(() => {
  waiting = false;
  if (addon.releaseCollected()) releaseAfterNextCollection();
});

export function releaseAfterNextCollection(): void {
  if (waiting) return;
  waiting = true;
  // A throwaway object stands in for the views: a registered one outlives every minor collection.
  collections.register({}, undefined);
}
