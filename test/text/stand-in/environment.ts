/** The environment in which the command finds the stand-in for Transformers.js. */
export const env = { NODE_OPTIONS: `--import ${new URL('register.mjs', import.meta.url).href}` };
