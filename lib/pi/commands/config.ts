import { isAtTooLow } from "../../core/pruning/room.ts";
import { atUnusedLine, configPage } from "../../ui/config-page.ts";
import type { Command } from "./command.ts";

export const configCommand: Command = {
	summary: "Each setting, its source, and any problems",
	run(session) {
		const input = session.input();
		const unmet = isAtTooLow(input) ? [atUnusedLine(input)] : [];
		return configPage(session.settings, session.home.paths, unmet);
	},
};
