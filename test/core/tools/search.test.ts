import { textOf } from "../../../lib/core/base/messages.ts";
import { recall } from "../../../lib/core/tools/recall.ts";
import { relevanceOf } from "../../../lib/core/tools/relevance.ts";
import { RECALL_HOST } from "../../../lib/pi/tools/recall-tool.ts";
import { scripted, table } from "../../support/core.ts";

/** The text that is given first must rank above all the others. */
function ranksFirst(what, query, ...texts) {
	const isBest = () => {
		const [right, ...others] = relevanceOf(query, texts).scores;
		return others.every((score) => score < right);
	};
	return [what, isBest, true];
}

table("a query", [
	ranksFirst(
		"need not match in every word",
		"why is the tenant wrong?",
		"tenant id is taken from the stale cookie",
		"why is the build slow",
		"the sky is blue",
		"this is the maintenance window",
		"wrong password",
		"something is wrong with the disk",
	),
	ranksFirst("counts a rare word more", "server deadlock", "a deadlock", "a server", "server up", "server down"),
	ranksFirst("finds other forms of a word", "failing connections", "connect failed", "all is well"),
	ranksFirst("prefers the very word", "connections", "connections", "connected"),
	ranksFirst("finds words in an identifier", "tenant id", "getTenantId()", "id of the tenant", "invalid"),
	ranksFirst("finds an identifier in another style", "maxRetryCount", "MAX_RETRY_COUNT", "count max, retry"),
	ranksFirst("takes a short word as a word", "log", "the log", "the catalog", "the logic"),
	ranksFirst("finds a short word in an identifier", "url", "baseUrl", "curl"),
	ranksFirst("takes a number whole", "port 80", "port 80", "port 8080"),
	ranksFirst("prefers words on one line", "stale cookie", "cookie was stale", "cookie\nand\nstale"),
	ranksFirst("reads Chinese", "为什么租户是错的？", "租户编号取自过期的缓存", "这是今天的天气", "构建是成功的"),
	ranksFirst("reads Japanese", "テナントが間違っている理由", "テナントIDは古いクッキーから", "ビルドが成功した"),
	ranksFirst("reads Thai", "ทำไมรหัสผ่านผิด", "รหัสผ่านหมดอายุแล้ว", "วันนี้อากาศดี"),
	ranksFirst("reads Korean", "데이터베이스가 왜 느린가", "데이터베이스를 다시 시작", "빌드 성공"),
	ranksFirst("reads Russian", "ошибки соединения", "Ошибка: соединение закрыто", "сборка прошла"),
	ranksFirst("passes over accents and compounds", "prufung", "Sicherheitsprüfung", "Sicherheit"),
	ranksFirst("may be punctuation alone", "?.(", "a?.(b)", "a(b)"),
	ranksFirst("may hold letters that decompose into punctuation", "⑴ ½ ŀ", "⑴ ½ ŀ", "other"),
]);

/** Steps r1 to r6, of which the even ones hold "timeout". Time runs out after so many lines. */
function grepped(args, lines) {
	const session = scripted();
	for (let step = 1; step <= 6; step++) session.step("job", {}, step % 2 ? "fine\nfine" : "timeout\ntimeout");
	const grep = (pattern, all) => RECALL_HOST.grep(pattern, all.slice(0, lines));
	try {
		return textOf(recall(session.branch, { ...RECALL_HOST, grep }, args).content);
	} catch (error) {
		return error.message;
	}
}
const labels = (text) => text.match(/^r\d+|id="[^"]+"/gm);

table("a pattern", [
	["lists the newest first", () => labels(grepped({ id: "r1-r6", pattern: ".*timeout" })), ["r6", "r4", "r2"]],
	["stays within a range", () => labels(grepped({ id: "r3-r5", pattern: "time" })), ["r4"]],
	[
		"gives what it found in time, and the rest as a range",
		() => labels(grepped({ id: "r1-r6", pattern: "time" }, 7)),
		["r6", "r4", 'id="r1-r3"'],
	],
	[
		"says at which line of one result time ran out",
		() => grepped({ id: "r2", pattern: "time" }, 1),
		"1: timeout\n\n[Time ran out. Use offset=2 to search the rest.]",
	],
	[
		"is refused where it got nowhere",
		() => grepped({ id: "r1-r5", pattern: "time" }, 1),
		"That pattern takes too long. Use a simpler one.",
	],
	[
		"with a leading wildcard gets through a very long line",
		() => [".*timeout", "^(.*)timeout"].map((one) => RECALL_HOST.grep(one, ["x".repeat(1e6), "a timeout"]).join()),
		["false,true", "false,true"],
	],
	["keeps a group that it refers to", () => RECALL_HOST.grep("^(.*)=\\1$", ["a=a", "a=b"]), [true, false]],
]);
