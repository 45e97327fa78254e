// What script adds to pages that already work without it.
//
//   data-in-place     a link or form whose answer is merged into this page, with no reload
//   data-auto-submit  a form that is sent as its fields change
//   data-copy="text"  a button that copies
//   data-share="url"  a button that opens the device's share sheet
//   data-slash        the field that the / key goes to
//   data-then="css"   a button that goes away when it has worked, and what gets the focus then
//
// After any merge, the document gets a "page:changed" event.
const Page = (() => {
  const TOAST_SECONDS = { plain: 5, long: 12 };
  const CONTROLS = "a[href], button, summary, input, select, textarea";
  const address = () => location.pathname + location.search;
  let shown = address();
  let latestVisit = 0;

  // An address in this page's space, whichever space another tab has chosen since.
  function inSpace(address, otherwise) {
    const url = new URL(address, location.href);
    const space = document.body.dataset.space || otherwise;
    if (space && !url.searchParams.has("workspace")) url.searchParams.set("workspace", space);
    return url;
  }

  function show(node) {
    const toasts = document.getElementById("toasts");
    toasts.append(node);
    while (toasts.children.length > 3) toasts.firstElementChild.remove();
    const long = node.matches(".bad, :has(a, button)");
    const timer = setInterval(() => {
      if (node.isConnected && node.matches(".used, :hover, :focus-within")) return;
      clearInterval(timer);
      node.remove();
    }, 1000 * TOAST_SECONDS[long ? "long" : "plain"]);
  }

  function toast(text, tone = "") {
    const node = document.createElement("div");
    node.className = `toast ${tone}`;
    node.textContent = text.length > 240 ? `${text.slice(0, 240)}…` : text;
    show(node);
  }

  const isShown = (node) => node.isConnected && node.checkVisibility?.() !== false;
  const controls = (root) => [...root.querySelectorAll(CONTROLS)].filter(isShown);
  const focusMain = () => document.getElementById("main").focus({ preventScroll: true });

  // Runs `change`, which alters the element `root`. If that takes away the control that the keyboard
  // was on, the focus goes to its closed menu, or to the control now in its place.
  function keepFocus(root, change) {
    const focused = document.activeElement;
    if (!root.contains(focused) || !focused.matches(`:is(${CONTROLS}):focus-visible`)) return change();
    const { then } = focused.dataset;
    const menu = focused.closest("details.menu")?.querySelector("summary");
    const around = [];
    for (let part = focused.parentElement; root.contains(part); part = part.parentElement) {
      if (part.id || part === root) around.push([part, controls(part).indexOf(focused)]);
    }
    change();
    const next = then && root.querySelector(then);
    if (!next && document.activeElement !== document.body && isShown(document.activeElement)) return;
    const inPlace = around.map(([part, index]) => controls(part).slice(0, index + 1).at(-1));
    [next, menu, ...inPlace].find((node) => node && isShown(node))?.focus({ preventScroll: true });
  }

  // Edited fields keep their input if `keeps` says so, and all others take the server's. With
  // `keepInput`, folds stay as they are too.
  function merge(old, fresh, { keepInput = false, keeps = () => keepInput, typing = false } = {}) {
    const morph = (keepsFocused) =>
      Idiomorph.morph(old, fresh, {
        ignoreActiveValue: keepsFocused || (typing && document.activeElement.matches("input")),
        callbacks: { beforeAttributeUpdated: (name) => !(keepInput && ["open", "aria-busy"].includes(name)) },
      });
    keepFocus(old, () => Forms.keepEdits(old, keeps, morph));
    document.dispatchEvent(new Event("page:changed"));
  }

  const parse = (html) => new DOMParser().parseFromString(html, "text/html");
  const assets = (page) =>
    [...page.querySelectorAll("script[src], link[rel=stylesheet]")].map(
      (node) => node.getAttribute("src") ?? node.getAttribute("href"),
    );

  // The browser restores a position before the page is merged, when the place may not be there yet.
  const rememberPlace = () => history.replaceState({ top: scrollY }, "");

  // `form` and `submitter` are given for a form that is posted.
  async function visit(url, request = {}, { typing = false, record = true, form, submitter } = {}) {
    const wasSent = form ? Forms.snapshot(form, submitter) : () => false;
    const mine = ++latestVisit;
    const detail = { began: performance.now(), posted: request.method === "POST" };
    let response, text;
    try {
      response = await fetch(inSpace(url), { ...request, headers: { "X-In-Place": "1" } });
      text = await response.text();
    } catch {
      const [changed] = form ? await Forms.dropChangedFiles(form) : [];
      if (changed) return toast(`${changed} has changed since you chose it. Choose it again.`, "bad");
      return toast("The server cannot be reached. Try again in a moment.", "bad");
    }
    if (response.headers.get("Content-Type")?.includes("json")) {
      const { error, notice, shown } = JSON.parse(text);
      if (!notice || !form.isConnected || form.hidden) return toast(error, "bad");
      return Forms.showNotice(form, parse(notice).body.firstChild, shown);
    }
    const page = parse(text);
    if (!page.getElementById("main")) return toast(`The server answered ${response.status}.`, "bad");
    if (response.ok && form) {
      Forms.succeeded(form, submitter);
      const note = form.closest(".toast");
      if (note?.contains(document.activeElement)) focusMain();
      note?.remove();
    }
    const notes = [...page.querySelectorAll("#toasts > *")];
    const addressable = response.redirected || request.method !== "POST";
    const fits =
      page.body.dataset.viewer === document.body.dataset.viewer &&
      assets(page).every((asset) => assets(document).includes(asset));
    if (addressable && !fits) {
      sessionStorage.toasts = JSON.stringify(notes.map((note) => note.outerHTML));
      return location.assign(response.url);
    }
    notes.forEach(show);
    if (mine !== latestVisit) return;
    const isAnotherPage = record && addressable && new URL(response.url).pathname !== location.pathname;
    if (record && addressable && response.url !== location.href) {
      rememberPlace();
      history[typing ? "replaceState" : "pushState"](null, "", response.url);
    }
    shown = address();
    document.title = page.title;
    // A file stays chosen while the page is the form's own answer, such as a dry run's report.
    const isSaved = (field) => response.ok && wasSent(field) && (addressable || field.type !== "file");
    const keeps = (field) => Forms.posts(field.form) && !isSaved(field);
    merge(document.getElementById("main"), page.getElementById("main"), { keeps, typing });
    if (isAnotherPage) {
      focusMain();
      scrollTo(0, 0);
    }
    document.dispatchEvent(new CustomEvent("page:visited", { detail }));
  }

  async function send(form, submitter, typing = false) {
    const fields = new FormData(form, submitter);
    const action = submitter?.getAttribute("formaction") ?? form.getAttribute("action");
    const method = submitter?.getAttribute("formmethod") ?? form.getAttribute("method");
    const url = new URL(action ?? location.href, location.href);
    if (method?.toLowerCase() !== "post") {
      url.search = new URLSearchParams([...fields].filter(([, value]) => value !== ""));
      return visit(url, {}, { typing });
    }
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    const body = form.enctype === "multipart/form-data" ? fields : new URLSearchParams(fields);
    form.closest(".toast")?.classList.add("used"); // It stays until its button has worked.
    Forms.clearNotice(form);
    await visit(url, { method: "POST", body }, { form, submitter });
    form.ariaBusy = null;
  }

  async function copy(text) {
    try {
      await navigator.clipboard.writeText(text);
    } catch {
      // Plain-HTTP hosts have no clipboard API, and a browser may refuse it.
      const button = document.activeElement;
      const field = Object.assign(document.createElement("textarea"), { value: text });
      document.getElementById("toasts").append(field);
      field.select();
      const copied = document.execCommand("copy");
      field.remove();
      button.focus({ preventScroll: true });
      if (!copied) return toast("The browser does not allow copying here.", "bad");
    }
    toast("Copied", "good");
  }

  function switchTheme() {
    const root = document.documentElement;
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
    // Switching back to what the system shows means following the system again.
    const age = root.dataset.theme === system ? 0 : 365 * 86400;
    document.cookie = `theme=${root.dataset.theme}; path=/; max-age=${age}; samesite=lax`;
    if (!age) delete root.dataset.theme;
  }

  // The focus goes along, as its pager is then out of sight, and behind all the new rows.
  function showTop(list, withFocus) {
    if (list.getBoundingClientRect().top >= 0) return;
    list.scrollIntoView();
    if (withFocus) controls(list.querySelector(".rows, tbody") ?? list)[0]?.focus({ preventScroll: true });
  }

  function closeMenus(except) {
    for (const menu of document.querySelectorAll("details.menu[open]")) {
      if (!menu.contains(except)) menu.open = false;
    }
  }

  document.addEventListener("submit", (event) => {
    const form = event.target;
    if (form.id === "theme-switch") {
      event.preventDefault();
      switchTheme();
    } else if (form.matches("[data-in-place]") && !event.submitter?.matches("[data-download]")) {
      event.preventDefault();
      send(form, event.submitter);
    }
  });

  document.addEventListener("click", (event) => {
    closeMenus(event.target);
    const copier = event.target.closest("[data-copy]");
    const link = event.target.closest("a[data-in-place]");
    const sharer = event.target.closest("[data-share]");
    if (copier) copy(copier.dataset.copy);
    if (sharer) navigator.share({ url: sharer.dataset.share }).catch(() => {}); // Closing it rejects.
    if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
      event.preventDefault();
      const list = link.matches("[rel=next], [rel=prev]") && link.closest("section");
      const byKeyboard = link.matches(":focus-visible");
      visit(link.href).then(() => list && showTop(list, byKeyboard));
    }
  });

  let typingTimer;
  document.addEventListener("input", ({ target: { form } }) => {
    if (!form?.matches("[data-auto-submit]")) return;
    latestVisit++; // An answer on its way would put the fields back as they were.
    clearTimeout(typingTimer);
    typingTimer = setTimeout(() => send(form, null, true), 150);
  });

  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape") {
      event.target.closest("details.menu[open]")?.querySelector("summary").focus();
      closeMenus(null);
    } else if (event.key === "/" && !event.target.matches("input, textarea, select")) {
      const field = document.querySelector("[data-slash]");
      if (field) event.preventDefault();
      field?.focus();
    }
  });

  document.addEventListener("keyup", ({ key }) => key === "Tab" && closeMenus(document.activeElement));

  document.addEventListener("mouseover", ({ target }) => {
    if (target.matches?.("time[datetime]")) target.title = new Date(target.dateTime).toLocaleString();
  });

  // A jump within the page must not load it again, which would empty its forms.
  addEventListener("popstate", async ({ state }) => {
    if (address() === shown) return;
    await visit(location.href, {}, { record: false });
    if (state) scrollTo(0, state.top);
  });
  addEventListener("scrollend", () => address() === shown && rememberPlace());

  document.documentElement.classList.toggle("can-share", "share" in navigator);

  // The server cuts days and reads dates in the viewer's time zone.
  document.cookie = `tz=${Intl.DateTimeFormat().resolvedOptions().timeZone}; path=/; max-age=31536000; samesite=lax`;

  document.querySelectorAll("#toasts > *").forEach(show);
  for (const html of JSON.parse(sessionStorage.toasts ?? "[]")) show(parse(html).body.firstChild);
  delete sessionStorage.toasts;

  return { toast, merge, parse, visit, inSpace };
})();
