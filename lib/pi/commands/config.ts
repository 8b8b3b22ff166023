import { configPage } from "../../ui/config-page.ts";
import type { Command } from "./command.ts";

export const configCommand: Command = {
	summary: "Each setting, its source, and any problems",
	run: (session) => configPage(session.settings, session.home.paths),
};
