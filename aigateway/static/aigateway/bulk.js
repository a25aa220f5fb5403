// Keeps a run's progress up to date, and loads the page again when the run changes state.

const POLL_MILLISECONDS = 1000;
const DOUBLE_CLICK_MILLISECONDS = 800;

async function poll() {
  const shown = document.getElementById("ai-progress");
  if (!shown.dataset.url) return;
  try {
    const response = await fetch(shown.dataset.url);
    if (response.status < 500) {
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      const now = page.getElementById("ai-progress");
      // Not reload(), which would post a refused form again.
      if (now?.dataset.state !== shown.dataset.state) return location.replace(location.pathname);
      if (!now.isEqualNode(shown)) shown.replaceWith(now);
    }
  } catch {
    // The site is restarting, or the network is down. The run goes on.
  }
  setTimeout(poll, POLL_MILLISECONDS);
}

setTimeout(poll, POLL_MILLISECONDS);

// On a small or scrolled page, Stop may still come up where Run was.
const stop = document.querySelector(".ai-stop button");
if (stop) {
  stop.disabled = true;
  setTimeout(() => (stop.disabled = false), DOUBLE_CLICK_MILLISECONDS);
}
