// Puts questions to the Pi that is installed in $PI_HOME, for the conformance tests and the benchmark.
// Pi rewrites some files as it opens them, so it is only ever given a copy.
import { chmodSync, copyFileSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const piModule = (name) => import(pathToFileURL(join(process.env.PI_HOME, "node_modules/@earendil-works", name)));
const { SessionManager, buildSessionContext } = await piModule("pi-coding-agent/dist/core/session-manager.js");
const workspace = mkdtempSync(join(tmpdir(), "pisess-"));

function duplicate(file) {
  const target = join(workspace, "copy.jsonl");
  copyFileSync(file, target);
  chmodSync(target, 0o600);
  return target;
}

async function seconds(action) {
  const before = process.hrtime.bigint();
  await action();
  return Number(process.hrtime.bigint() - before) / 1e9;
}

// The context at every entry by id, and at the active leaf under "@".
function contexts(file) {
  const session = SessionManager.open(duplicate(file));
  const entries = session.getEntries();
  return Object.fromEntries([["@", session.buildSessionContext()], ...entries.map(({ id }) => [id, buildSessionContext(entries, id)])]);
}

// The body that Pi would post, taken from its payload hook before anything is sent.
async function request(file, api, provider, id) {
  const { convertToLlm } = await piModule("pi-coding-agent/dist/core/messages.js");
  const { streamSimple } = await piModule(`pi-ai/dist/api/${api}.js`);
  const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  const limits = { contextWindow: 1e7, maxTokens: 4096, input: ["text", "image"], reasoning: false };
  const model = { id, name: id, api, provider, baseUrl: "http://127.0.0.1", cost, ...limits };
  const messages = convertToLlm(SessionManager.open(duplicate(file)).buildSessionContext().messages);
  let captured;
  const capture = (payload) => {
    captured = payload;
    throw new Error("stopped before sending");
  };
  const outcome = await streamSimple(model, { messages }, { apiKey: "unused", onPayload: capture }).result();
  return captured ?? { failure: outcome.errorMessage };
}

async function totals(file) {
  const { getUsageCostBreakdown } = await piModule("pi-coding-agent/dist/core/usage-totals.js");
  return getUsageCostBreakdown(SessionManager.open(duplicate(file)).getEntries());
}

// Grows a session at random through Pi's own writer, and returns its path.
function grow(folder, seed) {
  let state = Number(seed) + 1;
  const below = (limit) => Math.floor((state = (state * 48271) % 2147483647) / 7) % limit;
  const pick = (list) => list[below(list.length)];
  const words = () => pick(["plain", "修复 😀", 'say "hi"\n', "cut \ud83d", "a\u2028b", ""]) + below(1000);
  const text = () => ({ type: "text", text: words() });
  const usage = () => {
    const cost = { input: 0.25, output: below(8) / 8, cacheRead: 0, cacheWrite: 0, total: 0.25 + below(8) / 8 };
    return { input: below(900), output: below(90), cacheRead: below(9), cacheWrite: 1, totalTokens: 999, cost };
  };
  const session = SessionManager.create("/tmp", folder);
  const say = (message) => session.appendMessage({ ...message, timestamp: 1767225600000 + below(1e6) });
  const model = () => ({ api: "anthropic-messages", provider: "anthropic", model: pick(["claude-a", "claude-b"]) });
  const reply = (content, stopReason) => say({ role: "assistant", content, ...model(), usage: usage(), stopReason });
  const prompts = () => session.getBranch().filter((entry) => entry.message?.role === "user").map((entry) => entry.id);
  const ends = [];
  const tool = { name: "read", description: "Reads.", parameters: { type: "object", properties: { path: { type: "string" } } } };
  const steps = [
    () => {
      const ids = Array.from({ length: 1 + below(3) }, () => `call_${state}_${below(1e6)}`);
      const calls = ids.map((id) => ({ type: "toolCall", id, name: "read", arguments: { path: `f${below(9)}` } }));
      reply([{ type: "thinking", thinking: words(), thinkingSignature: "c2ln" }, ...calls], "toolUse");
      ids.slice(below(5) ? 0 : 1).forEach((toolCallId) => say({ role: "toolResult", toolCallId, toolName: "read", content: [text()], isError: !below(4) }));
    },
    () => reply([text(), text()], pick(["stop", "stop", "error", "aborted", "length"])),
    () => say({ role: "system", content: pick(["", words()]), sections: { [pick(["a", "b"])]: pick([null, words()]) }, toolsAdded: [tool] }),
    () => say({ role: "bashExecution", command: "ls", output: pick(["", words()]), exitCode: below(2), cancelled: !below(5), truncated: !below(3), excludeFromContext: !below(3) }),
    () => session.appendCompaction(words(), pick([...prompts(), undefined]), below(1e5), undefined, false, pick([usage(), undefined])),
    () => session.appendCustomMessageEntry("note", pick([words(), [text()]]), true, pick([{ id: "x" }, undefined])),
    () => session.appendCustomEntry("state", { type: "message", id: "inner", parentId: "inner" }),
    () => session.appendContextEdit(pick(prompts()), pick([null, { content: words() }, { content: [text()] }])),
    () => session.appendLabelChange(pick(prompts()), pick([words(), undefined])),
    () => session.appendModelChange("openai", "gpt-5"),
    () => session.appendThinkingLevelChange(pick(["low", "high"])),
    () => session.appendUsage("cache_warm", "anthropic", "claude-a", usage()),
    () => session.appendSessionInfo(words()),
    () => session.branch(pick(ends)),
    () => session.branchWithSummary(pick(ends), words(), undefined, false, pick([usage(), undefined])),
  ];
  for (let turn = 0; turn < 14; turn++) {
    say({ role: "user", content: pick([words(), [text()]]) });
    ends.push(session.getLeafId());
    for (let step = below(4); step >= 0; step--) pick([steps[0], steps[1], pick(steps), pick(steps)])();
  }
  return session.getSessionFile();
}

const questions = {
  contexts,
  request,
  totals,
  grow,
  project: async (cwd) => ({ listed: await SessionManager.list(cwd), resumed: SessionManager.continueRecent(cwd).getSessionId() }),
  load(file) {
    const copy = duplicate(file);
    return seconds(() => SessionManager.open(copy).buildSessionContext());
  },
  list: (folder) => seconds(() => SessionManager.listAll(folder)),
};

// The argument is a JSON list of questions, each a name and its arguments; the answers come as a list.
try {
  const answers = [];
  for (const [name, ...rest] of JSON.parse(process.argv[2])) answers.push(await questions[name](...rest));
  console.log(JSON.stringify(answers));
} finally {
  rmSync(workspace, { recursive: true });
}
