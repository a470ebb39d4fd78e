import fc from "fast-check";
import { expect, test } from "vitest";
import { findCalls } from "./calls.ts";
import { FAMILIES } from "./table.ts";
import { splitThinking } from "./thinking.ts";

const TOOLS = ["read", "write", "edit", "run"];
const json = (content: string) => JSON.stringify({ content, path: "a.py" });
const named = (content: string, key = "arguments") =>
  `{"name": "write", "${key}": ${json(content)}}`;

interface Example {
  /** Replies that think "Hm." and answer "Four.". */
  replies?: string[];
  /** Calls that write `content` to a.py: the part that closes the arguments, and what follows. */
  calls: (content: string) => [call: string, tail: string][];
}

// A file name refers to the maker's chat template, as kept in
// https://github.com/ggml-org/llama.cpp/tree/master/models/templates
const EXAMPLES: Record<string, Example> = {
  // Qwen-Qwen3-0.6B.jinja
  "Hermes and Qwen": {
    replies: ["<think>\nHm.\n</think>\n\nFour.<|im_end|>", "Hm.\n</think>\n\nFour."],
    calls: (content) => [[`<tool_call>\n${named(content)}`, "\n</tool_call>"]],
  },
  // meta-llama-Llama-3.1-8B-Instruct.jinja and meetkai-functionary-medium-v3.1.jinja
  Llama: {
    calls: (content) => [
      [`<|python_tag|>${named(content, "parameters")}`, "<|eom_id|>"],
      [`<function=write>${json(content)}`, "</function><|eot_id|>"],
    ],
  },
  // Qwen3-Coder.jinja
  "Qwen Coder": {
    calls: (content) => [
      [
        `<tool_call>\n<function=write>\n<parameter=content>\n${content}\n</parameter>\n<parameter=path>\na.py\n</parameter>\n</function>`,
        "\n</tool_call>",
      ],
    ],
  },
  // ByteDance-Seed-OSS.jinja
  Seed: {
    replies: ["<seed:think>Hm.</seed:think>\nFour.<seed:eos>"],
    calls: (content) => [
      [
        `<seed:tool_call>\n<function=write>\n<parameter=content>${content}</parameter>\n<parameter=path>a.py</parameter>\n</function>`,
        "\n</seed:tool_call>",
      ],
    ],
  },
  // GLM-4.7-Flash.jinja
  GLM: {
    replies: ["Hm.</think>Four.<|user|>"],
    calls: (content) => [
      [
        `<tool_call>write<arg_key>content</arg_key><arg_value>${content}</arg_value><arg_key>path</arg_key><arg_value>a.py</arg_value></tool_call>`,
        "<|observation|>",
      ],
    ],
  },
  // google-gemma-4-31B-it.jinja
  Gemma: {
    replies: ["<|channel>thought\nHm.\n<channel|>Four.<turn|>"],
    calls: (content) => [
      [
        `<|tool_call>call:write{content:<|"|>${content}<|"|>,path:<|"|>a.py<|"|>}`,
        "<tool_call|><|tool_response>",
      ],
    ],
  },
  // mistralai-Ministral-3-14B-Reasoning-2512.jinja and mistralai-Mistral-Nemo-Instruct-2407.jinja
  Mistral: {
    replies: ["[THINK]Hm.[/THINK]Four.</s>"],
    calls: (content) => [
      [`[TOOL_CALLS]write[ARGS]${json(content)}`, "</s>"],
      [`[TOOL_CALLS][${named(content)}]`, ""],
    ],
  },
  // openai-gpt-oss-120b.jinja, and https://github.com/vllm-project/vllm/issues/32587
  "gpt-oss": {
    replies: [
      "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>Four.<|return|>",
      "<|start|>assistant<|channel|>commentary<|message|>Hm.<|end|><|channel|>final<|message|>Four.",
      "analysisHm.assistantfinalFour.",
    ],
    calls: (content) => [
      [
        `<|start|>assistant to=functions.write<|channel|>commentary json<|message|>${json(content)}`,
        "<|call|>",
      ],
      [
        `<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>commentary to=functions.write <|constrain|>json<|message|>${json(content)}`,
        "<|call|>",
      ],
    ],
  },
  // deepseek-ai-DeepSeek-V3.1.jinja and deepseek-ai-DeepSeek-R1-Distill-Qwen-32B.jinja
  "DeepSeek V3": {
    calls: (content) => [
      [
        `<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>write<｜tool▁sep｜>${json(content)}`,
        "<｜tool▁call▁end｜><｜tool▁calls▁end｜><｜end▁of▁sentence｜>",
      ],
      [
        `<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>write\n\`\`\`json\n${json(content)}`,
        "\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
      ],
    ],
  },
  // deepseek-ai-DeepSeek-V3.2.jinja and deepseek-ai-DeepSeek-V4.1-Flash.jinja
  "DeepSeek DSML": {
    calls: (content) =>
      [
        ["｜DSML｜", "function_calls"],
        ["｜DSML｜ ", "calls"],
      ].map(([mark, block]) => [
        `<${mark}${block}>\n<${mark}invoke name="write">\n<${mark}parameter name="content" string="true">${content}</${mark}parameter>\n<${mark}parameter name="path" string="true">a.py</${mark}parameter>\n</${mark}invoke>`,
        `\n</${mark}${block}>`,
      ]),
  },
  // Kimi-K2-Instruct.jinja, and https://github.com/sgl-project/sglang/pull/9192 for the thinking
  "Kimi K2": {
    replies: ["◁think▷Hm.◁/think▷Four."],
    calls: (content) => [
      [
        `<|tool_calls_section_begin|><|tool_call_begin|>functions.write:0<|tool_call_argument_begin|>${json(content)}`,
        "<|tool_call_end|><|tool_calls_section_end|>",
      ],
    ],
  },
  // Kimi-K3.jinja
  "Kimi K3": {
    replies: [
      "Hm.<|close|>think<|sep|><|open|>response<|sep|>Four.<|close|>response<|sep|><|close|>message<|sep|>",
    ],
    calls: (content) => [
      [
        `<|open|>tools<|sep|><|open|>call tool="write" index="1"<|sep|><|open|>argument key="content" type="string"<|sep|>${content}<|close|>argument<|sep|><|open|>argument key="path" type="string"<|sep|>a.py<|close|>argument<|sep|><|close|>call<|sep|>`,
        "<|close|>tools<|sep|>",
      ],
    ],
  },
  // MiniMax-M2.jinja
  MiniMax: {
    calls: (content) => [
      [
        `<minimax:tool_call>\n<invoke name="write">\n<parameter name="content">${content}</parameter>\n<parameter name="path">a.py</parameter>\n</invoke>`,
        "\n</minimax:tool_call>[e~[",
      ],
    ],
  },
  // LFM2.5-8B-A1B.jinja
  "LFM and other pythonic models": {
    calls: (content) => {
      const call = `write(content=${JSON.stringify(content)}, path='a.py')`;
      return [
        [`<|tool_call_start|>[${call}]`, "<|tool_call_end|>"],
        [`[${call}]`, ""],
        [call, ""],
      ];
    },
  },
  // No template asks for these. One is reported in https://github.com/mattn/tensai/pull/217
  "Small models with no markup of their own": {
    replies: ["thinking", "reasoning", "thought"].map((tag) => `<${tag}>Hm.</${tag}>\nFour.`),
    calls: (content) => [
      [`write ${json(content)}`, ""],
      [`write(${json(content)})`, ""],
    ],
  },
};

const ROWS = Object.entries(EXAMPLES);
const PIECES = [
  ...["a", " ", "\t", "\n", "\r\n", '"', "'", "\\", "{", "}", "]", ")", ",", "é", "`", "\n```\n"],
  ...["<think>", "</think>", "<|im_end|>", "<tool_call>", `\nrun {"command": "ls"}\n`],
];
const contents = fc.array(fc.constantFrom(...PIECES)).map((pieces) => pieces.join(""));

function read(reply: string) {
  const found = findCalls(splitThinking(reply).text, TOOLS);
  const calls = found.calls.map((call) => [call.name, JSON.parse(call.arguments)]);
  return { ...found, calls };
}

test("every row has an example", () => {
  expect(Object.keys(EXAMPLES)).toEqual(FAMILIES.map(({ name }) => name));
});

test.for(ROWS)("%s: only the answer is left of a reply", ([, { replies = [] }]) => {
  for (const reply of replies) {
    expect(splitThinking(reply)).toEqual({ text: "Four.", thinking: "Hm." });
  }
});

test.for(ROWS)("%s: a call is recovered with its exact content", ([, { calls }]) => {
  const property = fc.property(contents, (content) => {
    for (const [call, tail] of calls(content)) {
      expect(read(`I will write it.\n${call}${tail}`)).toEqual({
        calls: [["write", { content, path: "a.py" }]],
        text: "I will write it.",
        hasBrokenCall: false,
      });
    }
  });
  fc.assert(property, { seed: 1, numRuns: 60 });
});

test.for(ROWS)("%s: a call that is cut short is never returned", ([, { calls }]) => {
  const property = fc.property(contents, (content) => {
    for (const [call] of calls(content)) {
      for (let length = 0; length < call.length; length++) {
        const prefix = call.slice(0, length);
        expect(findCalls(prefix, TOOLS).calls, prefix).toEqual([]);
      }
      expect(findCalls(call.slice(0, -3), TOOLS).hasBrokenCall).toBe(true);
    }
  });
  fc.assert(property, { seed: 2, numRuns: 12 });
});

test("no mixture of markup makes either function throw", () => {
  const samples = ROWS.flatMap(([, { calls, replies = [] }]) => [...calls("x").flat(), ...replies]);
  const fragment = fc
    .tuple(fc.constantFrom(...samples, ...PIECES), fc.nat(60), fc.nat(200))
    .map(([sample, start, length]) => sample.slice(start % 3 ? 0 : start, length));
  const property = fc.property(fc.array(fragment), (fragments) => {
    const reply = fragments.join("");
    splitThinking(reply);
    for (const call of findCalls(reply, TOOLS).calls) expect(call.arguments).toMatch(/^\{.*\}$/s);
  });
  fc.assert(property, { seed: 3, numRuns: 1000 });
});
