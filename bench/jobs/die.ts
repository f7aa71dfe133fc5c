/** Ends a job by `SIGKILL` once its result is sent, so that nothing it has open is closed. */
export function dieWith<Result>(result: Result): Promise<Result> {
  return new Promise(() => process.send?.({ result }, () => process.kill(process.pid, 'SIGKILL')));
}
