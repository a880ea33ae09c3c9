import { serveJob } from "../media/in-worker.ts";
import { toMarkdown } from "./markdown.ts";

export interface MarkdownJob {
  html: string;
  url: string;
}

await serveJob(({ html, url }: MarkdownJob) => toMarkdown(html, url));
