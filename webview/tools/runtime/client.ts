// The script that other extensions load in their webviews.
import { serveTools } from "./serve.ts";

Object.assign(globalThis, { drydock: { serveTools } });
