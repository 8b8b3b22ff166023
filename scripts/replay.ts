// `npm run replay`: `/dcp replay` without starting Pi. It reads the user's config and models, and writes neither.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { InMemoryCredentialStore, InMemoryModelsStore } from "@earendil-works/pi-ai";
import { getAgentDir, ModelRuntime, SettingsManager } from "@earendil-works/pi-coding-agent";
import { printable } from "../lib/core/base/text.ts";
import { problemText } from "../lib/core/config/problem.ts";
import { runReplay, showProgress } from "../lib/pi/commands/replay.ts";
import { readSettings } from "../lib/pi/session/home.ts";
import { plainText } from "../lib/ui/page.ts";
import { replayPage } from "../lib/ui/replay-page.ts";

// npm runs scripts in the package's folder, and says where the user was.
const cwd = process.env.INIT_CWD ?? process.cwd();
const sessionDir = join(getAgentDir(), "sessions", `--${cwd.replace(/^[/\\]/, "").replace(/[/\\:]/g, "-")}--`);

try {
	const settingsFor = readSettings(undefined);
	for (const problem of settingsFor("").problems) console.error(printable(problemText(problem)));
	const models = await ModelRuntime.create({
		credentials: new InMemoryCredentialStore(),
		// Pi creates its store of model catalogs where there is none.
		modelsStore: existsSync(join(getAgentDir(), "models-store.json")) ? undefined : new InMemoryModelsStore(),
		allowModelNetwork: false,
	});
	const find = models.getModel.bind(models);
	const pis = SettingsManager.create(cwd);
	const compaction = { ...pis.getGlobalSettings().compaction, ...pis.getProjectSettings().compaction };
	const host = { cwd, sessionDir, settingsFor, find, compaction, progress: showProgress };
	const { report, json } = await runReplay(process.argv.slice(2), host);
	console.log(json ? JSON.stringify(report) : plainText(replayPage(report)));
	if (!report.total) process.exitCode = 1;
} catch (error) {
	console.error(printable(error instanceof Error ? error.message : String(error)));
	process.exitCode = 1;
}
