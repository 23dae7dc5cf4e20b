// Posts files, each given as a URL, a type and a path, and prints each status and reply on a line.
import { readFileSync } from "node:fs";

for (const calls = process.argv.slice(2); calls.length; ) {
  const [url, type, path] = calls.splice(0, 3);
  const reply = await fetch(url, { method: "POST", headers: { "Content-Type": type }, body: readFileSync(path) });
  console.log(reply.status, (await reply.text()).replaceAll("\n", ""));
}
