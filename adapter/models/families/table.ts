import { elements } from "./elements.ts";
import type { CallForm } from "./form.ts";
import { readGemmaCall } from "./gemma.ts";
import { JSON_CALL, jsonArguments } from "./json.ts";
import { readPythonCall, readPythonList } from "./pythonic.ts";

/** The markup around a model's thinking. */
export interface ThinkingTags {
  open: RegExp;
  close: RegExp;
  /** Set where the chat template may write the opener, so that a reply holds only the closer. */
  templateOpens?: boolean;
  /** Set where an answer could use the same tag, which then counts only at the reply's start. */
  onlyAtStart?: boolean;
}

/** What a family of models writes that a server should have parsed, but sometimes passes on. */
export interface Family {
  name: string;
  thinking?: ThinkingTags[];
  /** Tokens that frame a turn and mean nothing to a reader. */
  strayTokens?: RegExp;
  /** The sticky patterns that announce calls, and that close what was announced. */
  markers?: { open: RegExp; close?: RegExp };
  calls?: CallForm[];
}

const TOOL_CALL_TAGS = { open: /<tool_call>/y, close: /<\/tool_call>/y };
const FUNCTION_START = /<function=([\w.-]+)>/y;
const PARAMETER_TAGS = {
  open: /<parameter=([\w.-]+)>/,
  close: /<\/parameter>/,
  end: /<\/function>|(?=<\/tool_call>)/,
};

/**
 * Every row is tried on every reply, since a model's name does not tell its family. Where two forms
 * begin alike, the earlier row wins. Each row has an example, with its source, in table.test.ts.
 */
export const FAMILIES: Family[] = [
  {
    name: "Hermes and Qwen",
    thinking: [{ open: /<think>/, close: /<\/think>/, templateOpens: true }],
    strayTokens: /<\|im_end\|>|<\|endoftext\|>|<\|im_start\|>(?:assistant)?/,
    markers: TOOL_CALL_TAGS,
    calls: [JSON_CALL],
  },
  {
    name: "Llama",
    strayTokens: /<\|eo[tm](?:_id)?\|>|<\|end_of_text\|>/,
    markers: { open: /<\|python_(?:tag|start)\|>/y, close: /<\|python_end\|>/y },
    calls: [
      {
        start: /<function=([\w.-]+)>(?=\s*\{)/y,
        place: "anywhere",
        read: jsonArguments(/(?:\s*<\/function>)?/y),
      },
    ],
  },
  {
    name: "Qwen Coder",
    markers: TOOL_CALL_TAGS,
    calls: [
      {
        start: FUNCTION_START,
        place: "anywhere",
        read: elements({ ...PARAMETER_TAGS, isPadded: true }),
      },
    ],
  },
  {
    name: "Seed",
    thinking: [{ open: /<seed:think>/, close: /<\/seed:think>/, templateOpens: true }],
    strayTokens: /<seed:eos>/,
    markers: { open: /<seed:tool_call>/y, close: /<\/seed:tool_call>/y },
    calls: [{ start: FUNCTION_START, place: "after-marker", read: elements(PARAMETER_TAGS) }],
  },
  {
    name: "GLM",
    strayTokens: /<\|(?:user|observation)\|>/,
    markers: TOOL_CALL_TAGS,
    calls: [
      {
        start: /([\w.-]+)(?=\s*(?:<arg_key>|<\/tool_call>))/y,
        place: "after-marker",
        read: elements({
          open: /<arg_key>([\w.-]+)<\/arg_key>\s*<arg_value>/,
          close: /<\/arg_value>/,
          end: /<\/tool_call>/,
        }),
      },
    ],
  },
  {
    name: "Gemma",
    thinking: [{ open: /<\|channel>(?:thought)?/, close: /<channel\|>/, templateOpens: true }],
    strayTokens: /<turn\|>|<end_of_turn>|<\|tool_response>/,
    markers: { open: /<\|tool_call>/y, close: /<tool_call\|>/y },
    calls: [
      {
        start: /call:(?:\w+:)?([\w.-]+)\{/y,
        place: "anywhere",
        needsKnownTool: true,
        read: readGemmaCall,
      },
    ],
  },
  {
    name: "Mistral",
    thinking: [{ open: /\[THINK\]/, close: /\[\/THINK\]/, templateOpens: true }],
    // In HTML the same tag ends struck-out text, so it is a token only after a finished sentence.
    strayTokens: /(?<!\w)<\/s>(?=\s*$)/,
    markers: { open: /\[TOOL_CALLS\]/y },
    calls: [
      {
        start: /([\w.-]+)(?:\[CALL_ID\]\w+)?\[ARGS\]/y,
        place: "line",
        read: jsonArguments(),
      },
    ],
  },
  {
    name: "gpt-oss",
    thinking: [
      {
        open: /<\|channel\|>(?:analysis|commentary)<\|message\|>/,
        close: /<\|end\|>|(?=<\|start\|>|<\|channel\|>)/,
      },
      // With the special tokens stripped, only the names of the role and the channels are left.
      {
        open: /^analysis(?=[\s\S]*assistant(?:final|commentary to=))/,
        close: /assistantfinal|assistant(?=commentary to=)/,
        onlyAtStart: true,
      },
    ],
    strayTokens:
      /<\|start\|>assistant|<\|channel\|>final(?: ?<\|constrain\|>\w+)?<\|message\|>|<\|(?:end|return)\|>/,
    calls: [
      {
        // The recipient stands before or after the channel, and a content type may follow.
        start:
          /(?:<\|start\|>assistant ?)?(?:(?:<\|channel\|>)?(?:commentary|analysis) )?to=functions\.([\w-]+)(?:<\|\w+\|>|commentary|json|code| ){0,8}/y,
        place: "anywhere",
        read: jsonArguments(/(?:\s*<\|call\|>)?/y),
      },
    ],
  },
  {
    name: "DeepSeek V3",
    strayTokens: /<｜end▁of▁sentence｜>/,
    markers: { open: /<｜tool▁calls?▁begin｜>/y, close: /<｜tool▁calls?▁end｜>/y },
    calls: [
      {
        start: /function<｜tool▁sep｜>([\w.-]+)\s*```(?:json)?/y,
        place: "after-marker",
        read: jsonArguments(/(?:\s*```)?/y),
      },
      { start: /([\w.-]+)<｜tool▁sep｜>/y, place: "after-marker", read: jsonArguments() },
    ],
  },
  {
    name: "DeepSeek DSML",
    markers: { open: /<｜DSML｜ ?\w*calls>/y, close: /<\/｜DSML｜ ?\w*calls>/y },
    calls: [
      {
        start: /<｜DSML｜ ?invoke name="([\w.-]+)">/y,
        place: "anywhere",
        read: elements({
          open: /<｜DSML｜ ?parameter name="([\w.-]+)"(?: \w+="\w+")?>/,
          close: /<\/｜DSML｜ ?parameter>/,
          end: /<\/｜DSML｜ ?invoke>/,
        }),
      },
    ],
  },
  {
    name: "Kimi K2",
    thinking: [{ open: /◁think▷/, close: /◁\/think▷/, templateOpens: true }],
    markers: {
      open: /<\|tool_call(?:s_section)?_begin\|>/y,
      close: /<\|tool_call(?:s_section)?_end\|>/y,
    },
    calls: [
      {
        start: /(?:functions\.)?([\w-]+)(?::\d+)?\s*<\|tool_call_argument_begin\|>/y,
        place: "after-marker",
        read: jsonArguments(),
      },
    ],
  },
  {
    name: "Kimi K3",
    thinking: [
      { open: /<\|open\|>think<\|sep\|>/, close: /<\|close\|>think<\|sep\|>/, templateOpens: true },
    ],
    strayTokens: /<\|(?:open|close)\|>(?:response|message)<\|sep\|>|<\|end_of_msg\|>/,
    markers: { open: /<\|open\|>tools<\|sep\|>/y, close: /<\|close\|>tools<\|sep\|>/y },
    calls: [
      {
        start: /<\|open\|>call tool="([\w.-]+)"(?: index="\d+")?<\|sep\|>/y,
        place: "anywhere",
        read: elements({
          open: /<\|open\|>argument key="([\w.-]+)"(?: type="\w+")?<\|sep\|>/,
          close: /<\|close\|>argument<\|sep\|>/,
          end: /<\|close\|>call<\|sep\|>/,
        }),
      },
    ],
  },
  {
    name: "MiniMax",
    strayTokens: /\[e~\[/,
    markers: {
      open: /<(?:minimax:tool_call|function_calls|tool_calls)>/y,
      close: /<\/(?:minimax:tool_call|function_calls|tool_calls)>/y,
    },
    calls: [
      {
        start: /<invoke name=["']?([\w.-]+)["']?>/y,
        place: "anywhere",
        read: elements({
          open: /<parameter name=["']?([\w.-]+)["']?(?: \w+="\w+")?>/,
          close: /<\/parameter>/,
          end: /<\/invoke>/,
        }),
      },
    ],
  },
  {
    name: "LFM and other pythonic models",
    markers: { open: /<\|tool_call_start\|>/y, close: /<\|tool_call_end\|>/y },
    calls: [
      {
        start: /\[\s*(?=([\w.]+)\(\s*(?:\)\s*[,\]]|\w+\s*=\s*(?:r?["']|[\d[{]|True|False)))/y,
        place: "line",
        needsKnownTool: true,
        fences: /^tool/,
        read: readPythonList,
      },
      {
        // An indented call is a line of a program.
        start: /(?<! {2}|\t)(?=(\w+)\(\s*\w+\s*=\s*r?["'])/y,
        place: "line",
        needsKnownTool: true,
        fences: /^tool/,
        read: readPythonCall,
      },
    ],
  },
  {
    name: "Small models with no markup of their own",
    thinking: [
      { open: /<thinking>/, close: /<\/thinking>/ },
      { open: /<reasoning>/, close: /<\/reasoning>/, onlyAtStart: true },
      { open: /<thought>/, close: /<\/thought>/, onlyAtStart: true },
    ],
    calls: [
      {
        start: /(\w+)(?=\s{0,2}\{\s*["']\w+["']\s*:)/y,
        place: "line",
        needsKnownTool: true,
        read: jsonArguments(),
      },
      {
        start: /(?<! {2}|\t)(\w+)\((?=\s*\{\s*["']?\w+["']?\s*:)/y,
        place: "line",
        needsKnownTool: true,
        fences: /^(?:json|tool.*)?$/,
        read: jsonArguments(/\s*\)/y),
      },
    ],
  },
];
