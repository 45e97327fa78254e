// The bookmarklets' page, and the small window that they open.
(() => {
  document.addEventListener("click", (event) => {
    if (!event.target.closest("[data-bookmarklet]")) return;
    event.preventDefault();
    Page.toast("Drag this to your bookmarks bar, and click it there.");
  });

  addEventListener("beforeinstallprompt", (offer) => {
    const button = document.getElementById("install");
    if (button) Object.assign(button, { hidden: false, onclick: () => offer.prompt() });
  });

  // So that Enter shortens, and Enter again copies.
  document.addEventListener("page:visited", () => document.querySelector("#made [data-copy]")?.focus());
})();
