import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { problemText } from "../../core/config/problem.ts";
import type { Resolved } from "../../core/config/resolve.ts";
import { projectLine } from "../../ui/config-page.ts";
import { warn } from "../notify.ts";

const PAUSED = "Until that file is mended, pi-dcp is paused and prunes nothing new.";

/** Tells the user what is wrong in the config files, and which project's file is in force. */
export function tellOfConfig(ctx: ExtensionContext, { problems, project, fileToMend }: Resolved): void {
	const lines = problems.map(problemText);
	if (fileToMend) lines.push(PAUSED);
	if (lines.length > 0) warn(ctx, lines.join("\n"));
	if (!project) return;
	if (project.ignored.length > 0) warn(ctx, projectLine(project));
	else ctx.ui.notify(`pi-dcp: ${projectLine(project)}`, "info");
}
