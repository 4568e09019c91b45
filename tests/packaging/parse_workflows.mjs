// Usage: node parse_workflows.mjs PARSER_FOLDER FILE...
// Prints, as JSON, the errors that GitHub's own parser finds in each workflow or action.yml.
import { readFileSync } from "node:fs";
import { register } from "node:module";
import { pathToFileURL } from "node:url";

// The parser is written for a bundler: it imports JSON without the attribute that Node requires.
const hook = `export const load = (url, context, next) =>
  next(url, url.endsWith(".json") ? { ...context, importAttributes: { type: "json" } } : context);`;
register(`data:text/javascript,${encodeURIComponent(hook)}`);

const [folder, ...files] = process.argv.slice(2);
const load = (name) => import(pathToFileURL(`${folder}/dist/${name}.js`));
const { convertWorkflowTemplate, NoOperationTraceWriter, parseWorkflow } = await load("index");
const { parseAction } = await load("actions/action-parser");

const errors = {};
for (const name of files) {
  const isAction = name.endsWith("/action.yml");
  const parse = isAction ? parseAction : parseWorkflow;
  const file = { name, content: readFileSync(name, "utf8") };
  const { context, value } = parse(file, new NoOperationTraceWriter());
  if (value && !isAction) await convertWorkflowTemplate(context, value);
  const messages = context.errors.getErrors().map((error) => error.message);
  if (messages.length) errors[name] = messages;
}
console.log(JSON.stringify(errors));
