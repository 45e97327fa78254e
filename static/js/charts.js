// Shows a chart's figures for the column under the pointer, or the one reached by the arrow keys.
(() => {
  const tip = Object.assign(document.createElement("div"), { className: "chart-tip", role: "status" });
  const columnsOf = (plot) => [...plot.querySelectorAll(".chart-column")];
  let shown;

  function hide() {
    shown?.classList.remove("shown");
    shown = undefined;
    tip.remove();
  }

  function show(column) {
    shown?.classList.remove("shown");
    shown = column;
    column.classList.add("shown");
    const table = column.closest(".chart").querySelector("table");
    const texts = (row) => [...row.cells].map((cell) => cell.textContent);
    const [, ...names] = texts(table.rows[0]);
    const [when, ...figures] = texts(table.rows[columnsOf(column.parentNode).indexOf(column) + 1]);
    tip.textContent = [when, ...names.map((name, index) => `${name}: ${figures[index]}`)].join("\n");
    if (!tip.isConnected) document.body.append(tip);
    const box = column.getBoundingClientRect();
    const fitsRight = box.right + tip.offsetWidth + 16 < innerWidth;
    const left = fitsRight ? box.right + 6 : Math.max(4, box.left - tip.offsetWidth - 6);
    Object.assign(tip.style, { left: `${left + scrollX}px`, top: `${box.top + scrollY}px` });
  }

  document.addEventListener("pointerover", ({ target }) => (target.matches(".chart-column") ? show(target) : hide()));
  document.addEventListener("focusout", ({ target }) => target.matches(".chart-plot") && hide());
  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape") hide();
    if (!event.target.matches(".chart-plot")) return;
    const columns = columnsOf(event.target);
    const now = columns.includes(shown) ? columns.indexOf(shown) : columns.length;
    const last = columns.length - 1;
    const next = { ArrowLeft: now - 1, ArrowRight: now + 1, Home: 0, End: last }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    show(columns[Math.max(0, Math.min(next, last))]);
  });
})();
