import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";

/** The writes that `fails` picks stop halfway, as on a full disk. Returns a function that frees the disk. */
export function fillDisk(t, method, fails) {
	const write = fs[method];
	// Pi's loader keeps hold of the function that it first saw, so restoring it would not free the disk.
	let isFull = true;
	const free = () => {
		isFull = false;
	};
	t.mock.method(fs, method, (path, content, options) => {
		if (!isFull || !fails(String(path), String(content))) return write(path, content, options);
		write(path, content.slice(0, content.length / 2), options);
		throw Object.assign(new Error("ENOSPC: no space left on device, write"), { code: "ENOSPC" });
	});
	syncBuiltinESMExports();
	t.after(free);
	return free;
}
