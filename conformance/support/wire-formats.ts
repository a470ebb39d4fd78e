// One scripted reply, as each API streams it.

export interface Said {
  text?: string;
  /** `args` as a string is sent as it is. `namespace` is for Codex's MCP tools. */
  calls?: { name: string; args: object | string; namespace?: string }[];
  /** Chat Completions only: deltas that come first, such as `{ reasoning: "Hm." }`. */
  thoughts?: object[];
  /** The API's own word for why the reply ended. */
  finish?: string;
  /** `null` sends no counts. Only Messages sends those of the cache, on top of `input`. */
  usage?: { input: number; output: number; cacheRead?: number; cacheWrite?: number } | null;
  model?: string | undefined;
}

let serial = 0;

/** The server-sent events of a reply, in the format that the path asks for. */
export function toEvents(path: string, said: Said): string[] {
  const calls = (said.calls ?? []).map(({ args, ...rest }) => ({
    ...rest,
    id: `call_${++serial}`,
    json: typeof args === "string" ? args : JSON.stringify(args),
  }));
  const { text, finish, usage, model } = said;
  const named = (events: { type: string; [key: string]: unknown }[]) =>
    events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);

  if (path.endsWith("/responses")) {
    const message = {
      type: "message",
      id: `m${++serial}`,
      role: "assistant",
      content: [{ type: "output_text", text }],
    };
    const items = [
      ...(text ? [message] : []),
      ...calls.map(({ id, json, ...rest }) => ({
        type: "function_call",
        id,
        call_id: id,
        arguments: json,
        ...rest,
      })),
    ];
    return named([
      ...items.map((item) => ({ type: "response.output_item.done", item })),
      { type: "response.completed", response: { id: "r" } },
    ]);
  }
  if (path.endsWith("/messages")) {
    const blocks = [
      ...(text
        ? [
            [
              { type: "text", text: "" },
              { type: "text_delta", text },
            ],
          ]
        : []),
      ...calls.map(({ id, name, json }) => [
        { type: "tool_use", id, name, input: {} },
        { type: "input_json_delta", partial_json: json },
      ]),
    ];
    const stop_reason = finish ?? (calls.length > 0 ? "tool_use" : "end_turn");
    return named([
      {
        type: "message_start",
        message: {
          id: `msg_${++serial}`,
          type: "message",
          role: "assistant",
          model,
          content: [],
          usage: {
            input_tokens: usage?.input,
            cache_read_input_tokens: usage?.cacheRead,
            cache_creation_input_tokens: usage?.cacheWrite,
            output_tokens: 1,
          },
        },
      },
      ...blocks.flatMap(([content_block, delta], index) => [
        { type: "content_block_start", index, content_block },
        { type: "content_block_delta", index, delta },
        { type: "content_block_stop", index },
      ]),
      {
        type: "message_delta",
        delta: { stop_reason },
        usage: { input_tokens: null, output_tokens: usage?.output },
      },
      { type: "message_stop" },
    ]);
  }
  const tool_calls = calls.map(({ id, name, json }, index) => ({
    index,
    id,
    type: "function",
    function: { name, arguments: json },
  }));
  const chunks = [
    ...(said.thoughts ?? []).map((delta) => ({ choices: [{ index: 0, delta }] })),
    {
      choices: [
        {
          index: 0,
          delta: {
            role: "assistant",
            content: text ?? "",
            ...(calls.length > 0 && { tool_calls }),
          },
        },
      ],
    },
    {
      choices: [
        {
          index: 0,
          delta: {},
          finish_reason: finish ?? (calls.length > 0 ? "tool_calls" : "stop"),
        },
      ],
    },
    ...(usage
      ? [
          {
            choices: [],
            usage: {
              prompt_tokens: usage.input,
              completion_tokens: usage.output,
              total_tokens: usage.input + usage.output,
            },
          },
        ]
      : []),
  ];
  return [
    ...chunks.map(
      (chunk) =>
        `data: ${JSON.stringify({ id: "c", object: "chat.completion.chunk", model, ...chunk })}\n\n`,
    ),
    "data: [DONE]\n\n",
  ];
}
