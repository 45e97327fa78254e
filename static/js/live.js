// Keeps a page current. An element with an id and data-live="topics" is loaded again when the
// server announces one of its topics; the topic "entry" covers every "entry:…". It comes from
// data-src="address", or else from the page's own address. On a page with <time> elements, all are
// also loaded when one of those comes to pass, as an expiry does, and once a minute.
// For what sends no events, data-every="seconds" takes the place of data-live.
(() => {
  const PAUSE = 120; // The least milliseconds between two loads of one element.
  const loading = new Map(); // Element id → whether it must be loaded once more.
  const missed = new Set();
  const LOST = document.getElementById("offline").textContent;
  const requests = new Map();
  let failures = 0;
  let heardAt = -1; // When the last event came, by `performance.now()`.
  const RENDERED = document.body.dataset.since; // When the server began this page, in Unix time.
  let clockOffset = RENDERED * 1000 - Date.now(); // The server's clock minus this device's, or less.
  let checkedUntil = RENDERED * 1000; // A <time> before this is known to have passed.

  const sourceOf = (element) => element && (element.dataset.src ?? location.pathname + location.search);
  const sleep = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));
  const serverTime = () => Date.now() + clockOffset;

  // Elements that ask for one address at the same moment share the request.
  function get(source) {
    if (requests.has(source)) return requests.get(source);
    const answer = fetch(Page.inSpace(source), { headers: { "X-Live": "1" } }).then(async (response) => {
      return { status: response.status, page: Page.parse(await response.text()) };
    });
    requests.set(source, answer);
    queueMicrotask(() => requests.delete(source));
    return answer;
  }

  async function load(id) {
    const source = sourceOf(document.getElementById(id));
    if (!source) return;
    const began = serverTime();
    const { status, page } = await get(source);
    checkedUntil = Math.min(checkedUntil, began); // It may bring a time that passed on the way.
    if (status === 404) await sleep(500); // If this tab deleted the thing, it is about to leave.
    const [old, fresh] = [document.getElementById(id), page.getElementById(id)];
    if (sourceOf(old) !== source) return;
    if (status === 404) return showDeleted();
    if (status === 200 && fresh) Page.merge(old, fresh, { keepInput: true });
  }

  // The page becomes what a fresh load gives, unless that would take away something typed.
  async function showDeleted() {
    const { status, page } = await get(location.href);
    if (document.querySelector("form[aria-busy]")) return;
    if (status === 200) return Page.visit(location.href);
    if (status !== 404) return;
    if (Forms.hasEdits()) return (document.getElementById("deleted").hidden = false);
    for (const id of ["title", "main"]) document.getElementById(id).replaceWith(page.getElementById(id));
  }

  async function refresh({ id }) {
    if (document.hidden) return missed.add(id);
    if (loading.has(id)) return loading.set(id, true);
    do {
      loading.set(id, false);
      const started = performance.now();
      await load(id).catch(() => {}); // The socket notices an outage, and catches up after it.
      await sleep(Math.max(PAUSE, performance.now() - started));
    } while (loading.get(id));
    loading.delete(id);
  }

  const liveElements = () => [...document.querySelectorAll("[data-live]")];
  const follows = (element, { topic, current }) =>
    topic === "*" ||
    (topic === "connected" && !current) ||
    element.dataset.live.split(" ").some((own) => own === topic || topic.startsWith(`${own}:`));

  function receive(events) {
    heardAt = performance.now();
    for (const event of events) {
      if (event.now) clockOffset = event.now * 1000 - Date.now();
      if (event.toast) Page.toast(event.toast, event.tone);
      document.dispatchEvent(new CustomEvent("live:event", { detail: event }));
    }
    liveElements()
      .filter((element) => events.some((event) => follows(element, event)))
      .forEach(refresh);
  }

  // A refused socket does not say why; a plain request does.
  async function leaveIfSignedOut() {
    const answer = await fetch(location.href, { method: "HEAD", redirect: "manual" });
    if (answer.status === 404 && document.body.dataset.space && !Forms.hasEdits()) return location.reload();
    if (answer.type !== "opaqueredirect") return;
    if (!Forms.hasEdits()) return location.reload();
    document.getElementById("offline").textContent = "You are signed out. Sign in again in a new tab to save what you typed.";
  }

  // Only the first try says since when the page is current. A later one catches up in any case.
  function connect(since = 0) {
    const offline = document.getElementById("offline");
    const address = Page.inSpace(`${location.origin.replace("http", "ws")}/app/live`, "personal");
    address.searchParams.set("since", since);
    const socket = new WebSocket(address);
    socket.onmessage = ({ data }) => {
      failures = 0;
      Object.assign(offline, { hidden: true, textContent: LOST });
      document.documentElement.dataset.connected = "";
      receive(JSON.parse(data));
    };
    socket.onclose = () => {
      delete document.documentElement.dataset.connected;
      offline.hidden = failures === 0; // One failure may only be this page being left.
      if (failures > 0) leaveIfSignedOut().catch(() => {});
      setTimeout(connect, Math.min(5000, 250 * 2 ** failures++) * (0.75 + Math.random() / 2));
    };
  }

  // What happened while a new page was on its way was announced before its elements were here.
  document.addEventListener("page:visited", ({ detail: { began, posted } }) => {
    checkedUntil = Math.min(checkedUntil, serverTime() - (performance.now() - began));
    if (posted || heardAt >= began) liveElements().forEach(refresh);
  });
  document.addEventListener("visibilitychange", () => {
    const ids = [...missed];
    missed.clear();
    ids.forEach((id) => refresh({ id }));
  });

  let seconds = 0;
  setInterval(() => {
    seconds++;
    const [since, now] = [checkedUntil, serverTime()];
    checkedUntil = now;
    // A datetime is cut to whole milliseconds.
    const moments = [...document.querySelectorAll("time")].map((time) => Date.parse(time.dateTime) + 1);
    if (moments.some((moment) => seconds % 60 === 0 || (since < moment && moment <= now))) liveElements().forEach(refresh);
    for (const element of document.querySelectorAll("[data-every]")) {
      if (seconds % element.dataset.every === 0) refresh(element);
    }
  }, 1000);

  connect(RENDERED);
})();
