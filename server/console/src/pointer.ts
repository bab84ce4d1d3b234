// A click counts only if its press and its release meet the same element. So news from the server, which may move a
// button or draw it anew, waits for the release.

/** A release can go unreported, as when a menu of the browser opens. */
const LONGEST_PRESS_MILLISECONDS = 5000;

let press = Promise.resolve();

/** Resolves once no button or link is being pressed, and its click has been handled. */
export function released(): Promise<void> {
  return press;
}

export function watchPointer(): void {
  let release: (() => void) | undefined;
  addEventListener("pointerdown", ({ target, button }) => {
    if (button !== 0 || !(target as Element).closest("button, a, label, summary")) return;
    press = new Promise((resolve) => {
      release = () => setTimeout(resolve);
      setTimeout(resolve, LONGEST_PRESS_MILLISECONDS);
    });
  });
  for (const name of ["pointerup", "pointercancel"]) addEventListener(name, () => release?.());
}
