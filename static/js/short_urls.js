// The box that ticks every short URL on the page.
document.addEventListener("change", ({ target }) => {
  const all = document.getElementById("choose-all");
  if (!all || target.form !== all.form) return;
  const boxes = [...all.form.querySelectorAll("[name=code]")];
  if (target === all) boxes.forEach((box) => (box.checked = all.checked));
  all.checked = boxes.every((box) => box.checked);
});
