// The workbench: keys, the option search, and sending an answer until the server has it.
"use strict";

const RETRY_MS = 3000;
const TIMEOUT_MS = 15000;
const IDLE_POLL_MS = 5000;
const UNSENT = `unsent ${location.pathname}`;

const byId = (id) => document.getElementById(id);
const turn = byId("turn");
const form = () => turn.querySelector("form");

// Sending. An action waits in session storage until the server replies, so it outlives a dropped
// connection, a reload and a new sign-in. The server counts a repeat once.

let sending = false;
let retryTimer;

const unsent = () => JSON.parse(sessionStorage.getItem(UNSENT));

function request(url, options = {}) {
  // The cookie, not the form: signing in again in another tab changes the token.
  const token = document.cookie.match(/(?:^|; )csrftoken=([^;]*)/)?.[1] ?? "";
  return fetch(url, {
    headers: { "HX-Request": "true", "X-CSRFToken": token },
    redirect: "manual",
    signal: AbortSignal.timeout(TIMEOUT_MS),
    ...options,
  });
}

function act(url, fields) {
  if (unsent()) return;
  sessionStorage.setItem(UNSENT, JSON.stringify({ url, fields }));
  send();
}

function answer(label) {
  act(form().action, { label, note: byId("note").value });
}

async function send() {
  const action = unsent();
  if (sending || !action) return;
  sending = true;
  clearTimeout(retryTimer);
  turn.ariaBusy = "true";
  say("");
  try {
    const response = await request(action.url, { method: "POST", body: new URLSearchParams(action.fields) });
    if (response.type === "opaqueredirect" || response.status === 403) {
      keep(action, "Your session has ended.", { signIn: true });
    } else if ([200, 400, 409].includes(response.status)) {
      show(await response.text());
      finish(form().dataset.message, response.ok);
    } else if (response.status === 404) {
      finish("Not saved. That case is no longer yours. Reload the page.", false);
    } else {
      keep(action, "The server had a problem.");
    }
  } catch {
    keep(action, "The server cannot be reached.");
  } finally {
    sending = false;
  }
}

function keep({ fields }, why, { signIn = false } = {}) {
  const what = "label" in fields ? `Your answer, ${fields.label || "cannot tell"}, is kept` : "This is kept";
  byId("unsent-why").textContent = `${why} ${what} and will be sent again.`;
  byId("sign-in").hidden = !signIn;
  if (byId("unsent").hidden) {
    byId("unsent").hidden = false;
    byId(signIn ? "sign-in" : "retry").focus();
  }
  retryTimer = setTimeout(send, RETRY_MS);
}

function finish(message, ok) {
  sessionStorage.removeItem(UNSENT);
  byId("unsent").hidden = true;
  turn.ariaBusy = "false";
  turn.focus({ preventScroll: true });
  if (turn.getBoundingClientRect().top < 0) scrollTo(0, 0);
  say(message, ok);
}

function say(message, ok = true) {
  byId("saved").textContent = message;
  byId("saved").className = ok ? "ok" : "error";
}

function show(html) {
  turn.innerHTML = html;
  htmx.process(turn);
  listMatches();
  renewedAt = Date.now();
}

turn.addEventListener("submit", (event) => {
  event.preventDefault();
  const button = event.submitter;
  if (button.name === "label") answer(button.value);
  else act(button.formAction, button.name ? { [button.name]: "" } : {});
});
byId("retry").addEventListener("click", send);
byId("discard").addEventListener("click", () => {
  // A reload shows whether the server had it after all.
  sessionStorage.removeItem(UNSENT);
  location.reload();
});
addEventListener("online", send);

// Searching the options

const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().replace(/[\s_-]+/g, " ").trim();

// Lower is better: the whole name, its start, the starts of its words, anywhere in it, then the description.
function rank(query, name, description) {
  const holds = (text, prefix = "") => query.split(" ").every((word) => text.includes(prefix + word));
  const tests = [name === query, name.startsWith(query), holds(` ${name}`, " "), holds(name), holds(`${name} ${description}`)];
  return tests.indexOf(true);
}

function listMatches() {
  if (!byId("search")) return;
  const query = plain(byId("search").value);
  const matches = JSON.parse(byId("options").textContent)
    .map(([key, description]) => ({ key, description, rank: rank(query, plain(key), plain(description)) }))
    .filter((option) => option.rank >= 0)
    .sort((a, b) => a.rank - b.rank);
  byId("matches").replaceChildren(...matches.map(matchElement));
  byId("matches").hidden = !matches.length;
  byId("search").ariaExpanded = String(matches.length > 0);
  byId("no-match").textContent = matches.length ? "" : "No option matches.";
  highlight(query ? byId("matches").firstElementChild : null);
}

function matchElement({ key, description }, index) {
  const item = Object.assign(document.createElement("li"), { id: `match-${index}`, role: "option", dir: "auto" });
  item.dataset.label = key;
  item.append(key, Object.assign(document.createElement("small"), { textContent: description }));
  return item;
}

const highlighted = () => turn.querySelector("[aria-selected=true]");

function highlight(item) {
  highlighted()?.removeAttribute("aria-selected");
  byId("search").setAttribute("aria-activedescendant", item?.id ?? "");
  item?.setAttribute("aria-selected", "true");
  item?.scrollIntoView({ block: "nearest" });
}

function searchKey(event) {
  const item = highlighted();
  const moves = {
    ArrowDown: () => highlight(item ? (item.nextElementSibling ?? item) : byId("matches").firstElementChild),
    ArrowUp: () => highlight(item?.previousElementSibling ?? item),
    Enter: () => item && !event.repeat && answer(item.dataset.label),
  };
  if (event.key in moves) {
    event.preventDefault();
    moves[event.key]();
  }
}

turn.addEventListener("input", (event) => event.target.id === "search" && listMatches());
turn.addEventListener("click", (event) => {
  const item = event.target.closest("[role=option]");
  if (item) answer(item.dataset.label);
});

// Keys

const keysOn = byId("keys-on");
keysOn.checked = localStorage.getItem("keys") !== "off";
keysOn.addEventListener("change", () => localStorage.setItem("keys", keysOn.checked ? "on" : "off"));

for (const button of document.querySelectorAll("[data-opens]")) {
  button.addEventListener("click", () => byId(button.dataset.opens).showModal());
}

function leave(field) {
  if (field.id === "search") {
    field.value = "";
    listMatches();
  }
  turn.focus({ preventScroll: true });
}

function shortcut(event) {
  const control = document.querySelector(`[data-key="${CSS.escape(event.key)}"]`);
  if (control) {
    event.preventDefault();
    // A key held down would answer cases that nobody has read.
    if (!event.repeat) control.matches("button") ? control.click() : control.focus();
  } else if (/^\p{L}$/u.test(event.key)) {
    byId("search")?.focus();
  }
}

document.addEventListener("keydown", (event) => {
  // AltGr, which some layouts need for # and the like, may report itself as Ctrl and Alt.
  const chord = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  if (chord || event.isComposing || event.target.closest("dialog")) return;
  const inField = event.target.matches("input, textarea, select");
  if (inField && event.key === "Escape") leave(event.target);
  else if (["search", "matches"].includes(event.target.id)) searchKey(event);
  else if (!inField && keysOn.checked && !unsent()) shortcut(event);
});

// The lease is renewed only by use, so a page left open gives its case back.

let renewedAt = Date.now();

async function renew() {
  const url = form().dataset.renew;
  if (!url || unsent() || Date.now() - renewedAt < turn.dataset.renewSeconds * 1000) return;
  renewedAt = Date.now();
  const response = await request(url, { method: "POST" }).catch(() => null);
  if (response?.status === 409 && form().dataset.renew === url) {
    say(`${await response.text()} Skip to go on.`, false);
  }
}

for (const type of ["keydown", "pointermove", "pointerdown", "scroll"]) {
  document.addEventListener(type, renew, { capture: true, passive: true });
}

// An empty queue fills by itself, but takes no case for a page that nobody is looking at.
setInterval(async () => {
  const idle = turn.querySelector("[data-idle]");
  if (!idle || unsent() || document.hidden) return;
  const html = await request(location.pathname).then((response) => response.ok && response.text()).catch(() => null);
  if (!html || !idle.isConnected || unsent()) return;
  const fresh = new DOMParser().parseFromString(html, "text/html").querySelector("[data-idle]");
  if (fresh?.textContent !== idle.textContent) show(html);
}, IDLE_POLL_MS);

listMatches();
send();
