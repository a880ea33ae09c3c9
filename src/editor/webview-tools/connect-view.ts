import { ToolView } from "../../tools/providers/webview/tool-view.ts";
import type { Frame } from "../api/contributions.ts";

/** Joins a webview of the editor to a `ToolView`. */
export function connectView(frame: Frame): { view: ToolView; disconnect(): void } {
  const { webview } = frame;
  // A view that has gone says so through its own event.
  const post = (message: unknown) => void webview.postMessage(message).then(undefined, () => {});
  const view = new ToolView(post);
  const follow = () => view.setVisible(frame.visible);
  const listeners = [
    webview.onDidReceiveMessage((message) => view.receive(message)),
    "reveal" in frame ? frame.onDidChangeViewState(follow) : frame.onDidChangeVisibility(follow),
  ];
  follow();
  return {
    view,
    disconnect() {
      view.close();
      for (const listener of listeners) listener.dispose();
    },
  };
}
