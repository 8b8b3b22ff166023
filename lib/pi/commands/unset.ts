import { isDeepStrictEqual } from "node:util";
import { resolveConfig, type Setting } from "../../core/config/resolve.ts";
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
		const { lost } = session.home.editConfig((file) => {
			const { text } = unsetInFile(file, key);
			const { settings } = resolveConfig([{ ...file, text }]);
			const stays = ({ key, value }: Setting): boolean =>
				settings.some((one) => one.key === key && isDeepStrictEqual(one.value, value));
			return { text, lost: resolveConfig([file]).settings.filter((one) => one.source && !stays(one)) };
		});
		applyConfig(session);
		const was = lost.map((one) => ` ${one.key === key ? "It" : one.key} was ${JSON.stringify(one.value)}.`).join("");
		const taken = `${key} is taken out of ${session.home.paths[0]}.${was}`;
		return [taken, ...settingLines(session.settings, key)].join("\n");
	},
};
