// Reaching the user in every mode. Nothing said here reaches the model.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { printable } from "../core/base/text.ts";
import { problemText, projectLine } from "../core/config/problem.ts";
import type { Resolved } from "../core/config/resolve.ts";

const PAUSED = "Until that file is mended, pi-dcp is paused and prunes nothing new.";

/** Without a UI, Pi points `process.stdout.write` at stderr. The stream's own method still reaches descriptor 1. */
function print(text: string): Promise<void> {
	const { write } = Object.getPrototypeOf(process.stdout) as NodeJS.WriteStream;
	return new Promise((done) => write.call(process.stdout, `${text}\n`, "utf8", () => done()));
}

/** The answer to a command. */
export async function say(ctx: ExtensionContext, text: string, level: "info" | "warning" = "info"): Promise<void> {
	if (ctx.hasUI) ctx.ui.notify(printable(text), level);
	else await print(ctx.mode === "json" ? JSON.stringify({ type: "pi-dcp", text }) : printable(text));
}

/** Without a UI it goes to stderr, so that it cannot mix with the model's answer. */
export function warn(ctx: ExtensionContext, text: string): void {
	if (ctx.hasUI) ctx.ui.notify(printable(`pi-dcp: ${text}`), "warning");
	else process.stderr.write(printable(`pi-dcp: ${text}\n`));
}

/** Tells the user what is wrong in the config files, and which project's file is in force. */
export function tellOfConfig(ctx: ExtensionContext, { problems, project, fileToMend }: Resolved): void {
	const lines = problems.map(problemText);
	if (fileToMend) lines.push(PAUSED);
	if (lines.length > 0) warn(ctx, lines.join("\n"));
	if (!project) return;
	if (project.ignored.length > 0) warn(ctx, projectLine(project));
	else ctx.ui.notify(`pi-dcp: ${projectLine(project)}`, "info");
}
