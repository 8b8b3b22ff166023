import { statsPage } from "../../ui/stats-page.ts";
import { type Command, JSON_OPTION } from "./command.ts";

export const statsCommand: Command = {
	...JSON_OPTION,
	summary: "Savings over all sessions",
	run(session, json) {
		session.catchUp();
		return json ? JSON.stringify(session.home.stats()) : statsPage(session.home.stats(), Date.now());
	},
};
