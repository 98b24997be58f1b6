// Waiting, repeating, and dropping answers that came too late.

export const POLL_SECONDS = 2;

export function sleep(seconds) {
  return new Promise((resolve) => setTimeout(resolve, seconds * 1000));
}

/** Runs `task` at intervals while the tab is in view, until the signal ends. */
export async function repeat(seconds, signal, task) {
  for (await sleep(seconds); !signal.aborted; await sleep(seconds)) {
    if (!document.hidden) await task();
  }
}

/** Wraps `task(signal, …)` so that each call ends the signal of the call before. */
export function latestOnly(task) {
  let running;
  return (...given) => {
    running?.abort();
    running = new AbortController();
    return task(running.signal, ...given);
  };
}
