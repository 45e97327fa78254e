// Dropping a file on the import form, and the import's progress.
(() => {
  const field = () => document.getElementById("file");

  function checkSize() {
    const largest = Number(field().dataset.largest);
    const tooLarge = field().files[0]?.size > largest;
    field().setCustomValidity(tooLarge ? `The limit is ${largest / 2 ** 20} MB. Split the file.` : "");
  }

  document.addEventListener("change", ({ target }) => target === field() && checkSize());

  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      event.preventDefault();
      document.querySelector(".drop").classList.toggle("over", type === "dragover");
      if (type === "drop" && event.dataTransfer.files.length) {
        field().files = event.dataTransfer.files;
        checkSize();
      }
    });
  }

  document.addEventListener("live:event", ({ detail: { topic, step, done, total } }) => {
    if (topic !== "import" || !field().form.ariaBusy) return;
    const [words, bar] = document.getElementById("import-progress").children;
    words.textContent = `${step} row ${done.toLocaleString("en")} of ${total.toLocaleString("en")}…`;
    Object.assign(bar, { max: total, value: done });
  });

  document.addEventListener("page:visited", () => {
    document.getElementById("report")?.scrollIntoView({ block: "nearest", behavior: "smooth" });
  });
})();
