import { withWorker, workbenchOf } from "../launchers/harness.ts";
import { briefWorker } from "../worker/brief.ts";
import { checkCitations } from "../worker/citations.ts";
import type { BackendClient } from "../worker/client.ts";
import { Conversation } from "../worker/conversation.ts";
import type { Run } from "./plan.ts";

/** A read-only job: gets the worker's answer, and marks each citation in it that does not hold. */
export async function runReadJob(run: Run, client: BackendClient): Promise<string> {
  const { allAttachments: attachments, job, signal } = run;
  const workbench = workbenchOf(run);
  const conversation = new Conversation(run, client);
  const said = await withWorker(run, client, workbench, (worker) =>
    briefWorker(conversation, worker, run.task),
  );
  const evidence = [run.task, ...conversation.evidence()];
  const { answer, checked, failed } = await checkCitations(said, {
    attachments,
    reach: workbench.reach,
    evidence,
    signal,
  });
  if (checked > 0) job.citations = { checked, failed };
  return answer;
}
