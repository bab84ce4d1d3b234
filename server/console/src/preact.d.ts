import "react";

declare module "react" {
  // eslint-disable-next-line @typescript-eslint/no-unused-vars -- merging needs the same parameter
  interface HTMLAttributes<T> {
    /** Preact sets the DOM's own property; React's `spellCheck={false}` would only remove the attribute. */
    spellcheck?: boolean;
  }
}
