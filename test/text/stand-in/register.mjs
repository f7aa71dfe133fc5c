// For `node --import`: makes Transformers.js resolve to its stand-in.
import { register } from 'node:module';

const url = new URL('transformers.mjs', import.meta.url).href;
const hook = `export const resolve = (name, context, next) =>
  next(name === '@huggingface/transformers' ? ${JSON.stringify(url)} : name, context);`;
register(`data:text/javascript,${encodeURIComponent(hook)}`);
