import { CODE_TASKS } from "./code-tasks.ts";
import { FIX_TASKS } from "./fix-tasks.ts";
import { LOG_TASKS } from "./log-tasks.ts";
import { findTasks, type Task } from "./task.ts";

const all: Task[] = [...LOG_TASKS, ...CODE_TASKS, ...FIX_TASKS];

/** Every third task is held out: no prompt or repair may be tuned on its transcripts. */
export const TASK_SETS = {
  all,
  tuning: all.filter((_, at) => at % 3 !== 2),
  "held-out": all.filter((_, at) => at % 3 === 2),
  fixes: FIX_TASKS,
};

/** The eval's own tasks that `chosen` names: one of the sets, or ids with commas between them. */
export function chooseTasks(chosen: string): Task[] {
  return Object.hasOwn(TASK_SETS, chosen) ? TASK_SETS[chosen] : findTasks(all, chosen);
}
