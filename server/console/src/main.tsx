import { createRoot } from "preact/compat/client";

import { App } from "./App";
import { watchPointer } from "./pointer";

watchPointer();
createRoot(document.getElementById("console") ?? document.body).render(<App />);
