/** @jsxImportSource @opentui/solid */
// Shows what needs attention in OpenCode's footer. Version 1 calls `tui`, and version 2 `setup`.
import type { TuiPluginModule } from "@opencode-ai/plugin/tui";
import type { Plugin } from "@opencode/plugin/tui";
import { execFile } from "node:child_process";
import { createSignal } from "solid-js";

const [PROGRAM, ...ARGUMENTS] = ["dot", "status", "--json"];
const EVERY_MS = 10_000;

type Status = { quiet: boolean; footer: { text: string } };

function follow() {
  const [words, setWords] = createSignal("");
  const read = () =>
    execFile(PROGRAM, ARGUMENTS, { maxBuffer: 1 << 26 }, (error, output) => {
      const status: Status | undefined = error ? undefined : JSON.parse(output);
      setWords(status && !status.quiet ? status.footer.text : "");
    });
  read();
  const timer = setInterval(read, EVERY_MS);
  return { render: () => <text>{words()}</text>, stop: () => clearInterval(timer) };
}

export default {
  id: "dot",
  async tui(api) {
    const { render, stop } = follow();
    api.slots.register({ slots: { home_prompt_right: render, session_prompt_right: render } });
    api.lifecycle.onDispose(stop);
  },
  setup(context) {
    const { render, stop } = follow();
    context.ui.slot({ append: "prompt.footer.status", render });
    return stop;
  },
} satisfies TuiPluginModule & Plugin.Definition;
