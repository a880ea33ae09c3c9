import type { Jobs } from "../../../src/protocol/preview.ts";
import type { WebviewTool } from "./serve.ts";

/** A tool that only the host's own tools call, through its `Renderer`. */
export function defineJob<J extends keyof Jobs>(
  name: J,
  job: Pick<WebviewTool<Jobs[J]["args"], Jobs[J]["result"]>, "description" | "run"> & {
    properties: Record<keyof Jobs[J]["args"], { type: string }>;
  },
): WebviewTool {
  const { properties, ...rest } = job;
  return { name, internal: true, readOnly: true, parameters: { type: "object", properties }, ...rest };
}
