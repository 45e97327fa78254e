// Shows what each selector picks as it is typed, and adds rows for more of them.
(() => {
  const PAUSE = 400;
  const form = document.getElementById("monitor-form");
  const rows = () => [...form.querySelectorAll(".selector-rule")];
  const stale = new Set();
  let timer;
  let asking = Promise.resolve(); // One at a time, so that answers cannot overtake each other.

  async function show(row) {
    const value = (name) => row.querySelector(`[name=${name}]`).value;
    const output = row.querySelector(".picked");
    const url = form.elements.url.value;
    if (!value("css").trim()) return output.replaceChildren();
    if (!output.textContent.trim()) {
      output.append(Object.assign(document.createElement("p"), { className: "muted", textContent: "Reading the page…" }));
    }
    const body = new URLSearchParams({ url, css: value("css"), attribute: value("attribute") });
    const response = await fetch("/app/monitors/pick", { method: "POST", body }).catch(() => null);
    const answered = response?.ok && !response.redirected;
    output.replaceChildren(...(answered ? Page.parse(await response.text()).body.children : []));
  }

  function refresh(changed, pause) {
    changed.forEach((row) => stale.add(row));
    clearTimeout(timer);
    timer = setTimeout(() => {
      for (const row of stale) asking = asking.then(() => stale.delete(row) && show(row));
    }, pause);
  }

  form.addEventListener("input", ({ target }) => {
    if (target.matches("[name=css], [name=attribute]")) refresh([target.closest(".selector-rule")], PAUSE);
  });
  // Half an address is not worth a fetch.
  form.elements.url.addEventListener("change", () => refresh(rows(), 0));

  document.getElementById("add-selector").addEventListener("click", () => {
    const last = rows().at(-1);
    const row = last.cloneNode(true);
    row.querySelectorAll("input").forEach((input) => (input.value = ""));
    row.querySelector(".picked").replaceChildren();
    last.after(row);
    row.querySelector("input").focus();
  });

  refresh(rows(), 0);
})();
