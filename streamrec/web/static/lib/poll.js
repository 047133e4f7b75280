// Repeating a task while the page is visible.

/** Runs never overlap. Returns a function that asks for the next run at once. */
export function poll(task, seconds, onError) {
  let wake = () => {};
  let isWanted = false;

  function hurry() {
    isWanted = true;
    wake();
  }

  async function repeat() {
    for (;;) {
      isWanted = false;
      if (!document.hidden) await task().catch(onError);
      if (isWanted) continue;
      await new Promise((resolve) => {
        wake = resolve;
        setTimeout(resolve, seconds * 1_000);
      });
    }
  }

  document.addEventListener("visibilitychange", hurry);
  repeat();
  return hurry;
}
