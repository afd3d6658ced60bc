// The program that runs inside deno. worker.py describes the protocol.

// These are saved before the user's code runs, since it may replace them.
const { parse, stringify } = JSON;
const read = Deno.stdin.readSync.bind(Deno.stdin);
const write = Deno.stdout.writeSync.bind(Deno.stdout);
const [encoder, decoder, buffer] = [new TextEncoder(), new TextDecoder(), new Uint8Array(65536)];

// LangSmith's files export nothing, so this is added to them.
const EXPORT = `
;export const ragpillFunction = typeof perform_eval === "function" ? perform_eval
  : typeof performEval === "function" ? performEval : undefined;`;

let performEval;

// The code is loaded as a data: URL, whose imports need permissions. A file could import local JSON without
// any.
async function load({ source, name }) {
  const language = name.endsWith("ts") ? "typescript" : "javascript";
  const module = await import(`data:text/${language};charset=utf-8,${encodeURIComponent(source + EXPORT)}`);
  performEval = module.ragpillFunction ?? module.perform_eval ?? module.performEval;
  if (typeof performEval !== "function") {
    throw new ReferenceError("the file defines no function named perform_eval or performEval");
  }
}

// JSON.stringify drops results such as undefined, and the check could then pass on its other results alone.
function plain(_key, value) {
  if (["undefined", "function", "symbol"].includes(typeof value)) return null;
  return typeof value === "bigint" ? Number(value) : value;
}

function describe(error) {
  return String(error)
    .replace(/data:text\/\S+?(?=(:\d+:\d+)?(\s|"|$))/g, "the file")
    .replace(/, run again with the --allow-\w+ flag/, ", which the sandbox does not give");
}

async function replyTo(request) {
  try {
    if (request.source !== undefined) await load(request);
    return stringify({ value: request.arguments && (await performEval(...request.arguments)) }, plain);
  } catch (error) {
    if (error instanceof RangeError && /allocat/i.test(error.message)) {
      return stringify({ error: "it ran out of memory", is_fatal: true });
    }
    return stringify({ error: describe(error) });
  }
}

// Requests are ASCII, and come one at a time.
function nextLine() {
  for (let line = "", count; (count = read(buffer)) !== null; ) {
    line += decoder.decode(buffer.subarray(0, count));
    if (buffer[count - 1] === 10) return line;
  }
  Deno.exit();
}

while (true) {
  const request = parse(nextLine());
  let bytes = encoder.encode(`${request.id}${await replyTo(request)}\n`);
  while (bytes.length) bytes = bytes.subarray(write(bytes));
}
