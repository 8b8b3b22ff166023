import { runHalf } from "../support/half.ts";

await runHalf(0);
