// The paste box is one line until several are pasted into it.
(() => {
  function label(box) {
    const count = box.value.split("\n").filter((line) => line.trim()).length;
    box.form.querySelector("button").textContent = count > 1 ? `Inspect ${count}` : "Inspect";
  }

  document.addEventListener("paste", (event) => {
    const line = event.target;
    const text = event.clipboardData.getData("text").trim();
    if (!line.matches("input#url") || !text.includes("\n")) return;
    event.preventDefault();
    const [before, after] = [line.value.slice(0, line.selectionStart), line.value.slice(line.selectionEnd)];
    const box = Object.assign(document.createElement("textarea"), {
      id: "url",
      name: "url",
      rows: 4,
      required: true,
      spellcheck: false,
      ariaLabel: "Web addresses",
      value: [before, text, after].filter(Boolean).join("\n"),
    });
    line.replaceWith(box);
    box.focus();
    label(box);
  });

  document.addEventListener("input", ({ target }) => target.id === "url" && label(target));

  // A phone's keyboard would cover the card that is about to appear.
  document.addEventListener("submit", ({ target }) => {
    if (matchMedia("(pointer: coarse)").matches) target.querySelector("#url")?.blur();
  });

  document.addEventListener("keydown", (event) => {
    if (event.target.matches("textarea#url") && event.key === "Enter" && !event.shiftKey && !event.isComposing) {
      event.preventDefault();
      event.target.form.requestSubmit();
    }
  });
})();
