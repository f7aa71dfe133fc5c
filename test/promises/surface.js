// What a built version offers to programs, and what it demands of them, as lists of plain statements. A later version
// may add to the first. It may not add to the second, for anything that the earlier one had.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';

/** The interfaces whose objects a program makes itself. */
const MADE_BY_CALLERS =
  /interface (\w*Options|Anchor|CollectionSettings|Effort|\w*(New|Import)Record|RecordUpdate|\w*Batch)\b/;

export class Surface {
  offers = new Set();
  /** Each as `[subject, demand]`, where the subject is among the offers. */
  demands = [];
}

/** A signature stands for itself, and for those that lack its last, optional, parameters. Their names do not matter. */
function formsOf(member) {
  const unnamed = member.replace(/(\(|, )\w+(\??: )/g, '$1_$2');
  const shorter = unnamed.replace(/(, )?_\?: \w+\)/, ')');
  return shorter === unnamed ? [unnamed] : [unnamed, ...formsOf(shorter)];
}

/** A report has one member a line. Each is stated with the lines that open the braces around it. */
function addReport(surface, report, code) {
  const around = [`${report}:`];
  for (const line of code.match(/\S.*/g).filter((line) => !/^(\/\/|import )/.test(line))) {
    const subject = around.join(' ');
    for (const form of formsOf(line)) surface.offers.add(`${subject} ${form}`);
    if (MADE_BY_CALLERS.test(subject) && /^(readonly )?\w+[:(]/.test(line)) surface.demands.push([subject, line]);
    if (line.startsWith('}')) around.pop();
    if (line.endsWith('{')) around.push(formsOf(line)[0]);
  }
}

export function addTypes(surface, directory) {
  const { exports } = JSON.parse(readFileSync(join(directory, 'package.json'), 'utf8'));
  for (const entry of Object.keys(exports)) surface.offers.add(`the entry point ${entry}`);
  for (const report of readdirSync(join(directory, 'api')).filter((name) => name.endsWith('.api.md'))) {
    addReport(surface, report, readFileSync(join(directory, 'api', report), 'utf8').split(/```(?:ts)?/)[1]);
  }
}

export async function addCommands(surface, directory) {
  const { createProgram } = await import(pathToFileURL(join(directory, 'dist/cli/program.js')));
  for (const command of createProgram().commands) {
    const subject = `onyx ${command.name()}`;
    surface.offers.add(subject);
    for (const [position, { required, variadic }] of command.registeredArguments.entries()) {
      surface.offers.add(`${subject}: argument ${position + 1}`);
      if (variadic) surface.offers.add(`${subject}: any number of arguments`);
      if (required) surface.demands.push([subject, `argument ${position + 1}`]);
    }
    for (const { short, long, required, optional, mandatory, argChoices, envVar } of command.options) {
      for (const flag of [short, long].filter(Boolean)) {
        if (!required) surface.offers.add(`${subject} ${flag}`);
        if (required || optional) surface.offers.add(`${subject} ${flag} VALUE`);
        for (const choice of argChoices ?? []) surface.offers.add(`${subject} ${flag} ${choice}`);
      }
      if (envVar) surface.offers.add(`${subject} with $${envVar}`);
      if (mandatory) surface.demands.push([subject, long]);
    }
  }
}

async function freePort() {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');
  return port;
}

async function openApiOf(directory, scratch) {
  const [cwd, port] = [mkdtempSync(join(scratch, 'serve-')), await freePort()];
  writeFileSync(join(cwd, 'onyx.key'), Buffer.alloc(32, 7), { mode: 0o600 });
  const words = `serve data --key-file onyx.key --port ${port} --log-level error`.split(' ');
  const stdio = ['ignore', 'ignore', 'inherit'];
  const server = spawn(process.execPath, [join(directory, 'dist/cli/main.js'), ...words], { cwd, stdio });
  const ended = once(server, 'exit');
  try {
    for (; server.exitCode === null; await setTimeout(50)) {
      const reply = await fetch(`http://127.0.0.1:${port}/openapi.json`).catch(() => undefined);
      if (reply) return await reply.json();
    }
    throw new Error(`The server of ${directory} stopped.`);
  } finally {
    server.kill();
    await ended;
  }
}

function addFields(surface, subject, { properties = {}, required = [], items }) {
  surface.offers.add(subject);
  for (const name of required) surface.demands.push([subject, name]);
  for (const [name, schema] of Object.entries(properties)) addFields(surface, `${subject} .${name}`, schema);
  if (items) addFields(surface, `${subject} []`, items);
}

export async function addRoutes(surface, directory, scratch) {
  for (const [path, methods] of Object.entries((await openApiOf(directory, scratch)).paths)) {
    for (const [method, { requestBody }] of Object.entries(methods)) {
      const subject = `${method.toUpperCase()} ${path.replace(/{\w+}/g, '{}')}`;
      addFields(surface, subject, requestBody?.content['application/json']?.schema ?? {});
    }
  }
}
