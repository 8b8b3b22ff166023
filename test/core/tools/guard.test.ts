import { digestOpening } from "../../../lib/core/edits/digest.ts";
import { pastedBy, whyBlocked } from "../../../lib/core/tools/guard.ts";
import { scripted, table } from "../../support/core.ts";

const STUB = "[pruned by pi-dcp: read a.ts, 1k tokens; recall r1]";
const OPENING = digestOpening(true);
const NOTES = `A digest begins so:\n${OPENING}\nand goes on with a line for each call.`;
const HOSTS = `[web]\n${"web.example.org\n".repeat(20)}`;
const CODE = "const a = 1;\n".repeat(20);

/** r1 is pruned, r2 is folded, and r3 to r5 show notes.md, an inventory and some code. */
function isBlocked(tool, args, config) {
	const session = scripted({ config }).read("a.ts").read("b.ts");
	const [first, second] = session.branch.conversation.calls;
	const fold = { opening: OPENING, steps: [{ id: second.replyId, text: "r2 read b.ts: ok 1k" }] };
	session.decide({ kind: "batch", prunes: [{ id: first.id, by: "aged", text: STUB }], fold });
	session.read("notes.md", NOTES).read("prod", HOSTS).read("c.ts", CODE);
	const sources = pastedBy(session.branch, tool, args);
	return sources.length > 0 && whyBlocked(session.input(), sources) !== undefined;
}
const write = (path, content, config) => () => isBlocked("write", { path, content }, config);
const shell = (command) => () => isBlocked("bash", { command });
const rows = (expected, cases) => Object.entries(cases).map(([what, actual]) => [what, actual, expected]);

table(
	"the guard allows",
	rows(false, {
		"a file that holds a digest's opening, written back": write("notes.md", `New.\n${OPENING}\nAlso new.`),
		"that file, copied": write("copy.md", NOTES),
		"that file, by the shell": shell(`cat > notes.md <<'EOF'\n${NOTES}\nEOF`),
		"a grep": shell(`grep -rF '${STUB}' .`),
		"a search whose matches are saved": shell(`cd src && git grep -F '${STUB}' | uniq > found.txt`),
		"a search by find": shell(`find . -exec grep -l '${OPENING}' {} +`),
		"an echo": shell(`echo '${STUB}' | wc -c`),
		"a commit message": shell(`git commit -m 'Remove ${STUB}'`),
		"a group added to an inventory": write("prod", `${HOSTS}\n[r4]\nrouter.example.org\n`),
		"that group, by an edit": () => isBlocked("edit", { path: "prod", edits: [{ oldText: "a", newText: "[r4]" }] }),
		"anything while off": write("a.ts", STUB, { enabled: false }),
	}),
);

table(
	"the guard stops",
	rows(true, {
		"a stub as a file": write("a.ts", STUB),
		"a stub in a file that holds another marker": write("notes.md", `${NOTES}\n${STUB}`),
		"a digest as a file": write("b.ts", `${OPENING}\nr2 read b.ts: ok 1k`),
		"an echo into a file": shell(`echo '${STUB}' > a.ts`),
		"an echo into another program": shell(`echo '${STUB}' | dd of=a.ts`),
		"a heredoc": shell(`cat > a.ts <<'EOF'\n${STUB}\nEOF`),
		"a script": shell(`python3 - <<'EOF'\nopen("a.ts", "w").write("${STUB}")\nEOF`),
		"an edit by sed": shell(`sed -i '1c ${STUB}' a.ts`),
		"a write beside a grep": shell(`grep -qF '${STUB}' a.ts || echo '${STUB}' >> a.ts`),
		"a label copied with an inventory": write("prod", `${HOSTS}\n[r4]\n`),
		"a label copied with code that goes on": write("c.ts", `${CODE}[r5]\nconst b = 2;`),
	}),
);
