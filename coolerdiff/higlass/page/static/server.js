// What the page was given, and its questions to the server.

const RETRY_MS = 2000;

export const data = JSON.parse(document.getElementById("data").textContent);
// Relative, so that the page also works behind a proxy's prefix.
export const root = new URL(data.root, location.href).href;

export async function ask(what, parameters) {
  const response = await fetch(`${root}${what}?${new URLSearchParams(parameters)}`);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

// HiGlass draws a tile that never came as it draws untested pixels, so the maps are covered.
export function watchConnection() {
  const stock = window.fetch;
  const notice = document.getElementById("lost");
  const retry = async () => {
    const response = await stock(`${root}api/v1/tileset_info/`).catch(() => null);
    if (response?.ok) location.reload();
    else setTimeout(retry, RETRY_MS);
  };
  window.fetch = async (url, options) => {
    if (!String(url).startsWith(root)) return stock(url, options);
    const response = await stock(url, options).catch(() => null);
    // A new viewer on this port says 403, and a proxy without one 502 or more.
    if (response && response.status !== 403 && response.status < 502) return response;
    if (notice.hidden) setTimeout(retry, RETRY_MS);
    notice.hidden = false;
    throw new Error("The connection to the viewer is lost.");
  };
}
