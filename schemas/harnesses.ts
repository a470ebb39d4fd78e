/** What can run a job: the two built-in workers, and the user's own agents. */
export const HARNESSES = ["reader", "editor", "pi", "codex"] as const;

export type Harness = (typeof HARNESSES)[number];
