import { unsetInFile } from "../../core/config/set.ts";
import { settingLines } from "../../ui/config-page.ts";
import type { Command } from "./command.ts";
import { applyConfig, keyChoices } from "./set.ts";

export const unsetCommand: Command = {
	takes: "<key>",
	summary: "Take a setting out of your config file",
	accepts: /^\S+$/,
	choices: (input, before) => (before.length === 0 ? keyChoices(input) : []),
	run(session, key) {
		session.home.editConfig((file) => unsetInFile(file, key));
		applyConfig(session);
		return [`${key} is taken out of ${session.home.paths[0]}.`, ...settingLines(session.settings, key)].join("\n");
	},
};
