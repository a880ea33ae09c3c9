import { serveJobs } from "../../platform/worker.ts";
import { toMarkdown } from "./markdown.ts";

export interface MarkdownJob {
  html: string;
  url: string;
}

serveJobs(({ html, url }: MarkdownJob) => toMarkdown(html, url));
