import { createRoot } from "preact/compat/client";

import { App } from "./App";

createRoot(document.getElementById("console") ?? document.body).render(<App />);
