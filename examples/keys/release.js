// What the three recipes share. Each prints a master key for --key-command, or says why it cannot and exits with 1.
// None of them verifies an attestation: the key service does that, and releases the key only if its policy is met.
import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

/** A variable of the environment. Without a `fallback` it is required. */
export function setting(name, fallback) {
  const value = process.env[name] || fallback;
  if (value === undefined) throw new Error(`Set ${name}.`);
  return value;
}

/** A key or a token may go in the clear only within this machine. */
export function address(name, fallback) {
  const text = setting(name, fallback);
  const url = URL.canParse(text) ? new URL(text) : undefined;
  const isLocal = url?.protocol === 'http:' && /^(localhost|127(\.\d+){3}|\[::1\])$/.test(url.hostname);
  if (url?.protocol !== 'https:' && !isLocal)
    throw new Error(`${name} must be an https:// URL, or an http:// one on loopback.`);
  return url.href.replace(/\/$/, '');
}

/** A sidecar may start after Onyx, and a service may be busy. Those are tried again; a refusal is not. */
export async function ask(url, options) {
  const seconds = Number(setting('ONYX_KEY_WAIT_SECONDS', '60'));
  if (!(seconds >= 0)) throw new Error('ONYX_KEY_WAIT_SECONDS must be a number of seconds.');
  const deadline = Date.now() + 1000 * seconds;
  const { origin } = new URL(url);
  for (let pause = 100; ; pause = Math.min(2 * pause, 5000)) {
    const signal = AbortSignal.timeout(30_000);
    // A redirect would carry the request to wherever it points.
    const response = await fetch(url, { ...options, redirect: 'manual', signal }).catch(() => undefined);
    if (response?.ok) return response;
    const mayPass = !response || [429, 502, 503, 504].includes(response.status);
    if (!mayPass || Date.now() + pause > deadline) {
      const reason = response && JSON.stringify((await response.text()).slice(0, 500));
      throw new Error(response ? `${origin} answered ${response.status}: ${reason}` : `${origin} cannot be reached.`);
    }
    await response?.body?.cancel();
    await sleep(pause);
  }
}

/** The parser's own message would quote the text, which may hold the key. */
export function parse(text) {
  try {
    return JSON.parse(text) ?? {};
  } catch {
    throw new Error('The answer is not JSON.');
  }
}

export async function post(url, body, headers) {
  const options = { method: 'POST', headers: { 'content-type': 'application/json', ...headers } };
  return parse(await (await ask(url, { ...options, body: JSON.stringify(body) })).text());
}

/** Onyx takes 32 bytes, or those in hexadecimal or base64, and refuses anything else. */
export async function printKey(release) {
  try {
    process.stdout.write(await release());
  } catch (error) {
    console.error(`${basename(process.argv[1])}: ${error.message}`);
    process.exitCode = 1;
  }
}
