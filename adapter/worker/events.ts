import type { Message } from "../models/messages.ts";

/** What a worker tells of its work while it goes on. */
export type WorkerEvent =
  | { type: "step"; text: string }
  | { type: "message"; message: Message }
  /** The conversation starts over from these, such as those of a job that is resumed. */
  | { type: "history"; messages: Message[] }
  /** Text that is no part of the conversation: a finding, or the start of a broken reply. */
  | { type: "partial"; text: string }
  /** Something that the caller should know beside the answer. */
  | { type: "note"; text: string }
  /** The server named the model that answered, and it was not the name that we asked for. */
  | { type: "model"; name: string };

export type Emit = (event: WorkerEvent) => void;
