// Each step of a session sends the whole history again, so the cost of a test grows with the square of its length.
import { test } from "node:test";

/** A test that only `npm run test:long` runs. */
export function longTest(name, body) {
	if (process.env.LONG_TESTS) test(`long: ${name}`, body);
}

/** One test at two sizes: `quick` in `npm test`, and `full` in `npm run test:long`. */
export function sizedTest(name, { quick, full }, body) {
	test(name, (t) => body(t, quick));
	longTest(name, (t) => body(t, full));
}
