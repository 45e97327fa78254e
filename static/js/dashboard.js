// Memory and other users' work send no events, so an element with data-every="seconds" is polled.
(async () => {
  async function load({ id, dataset: { src } }) {
    const response = await fetch(src, { headers: { "X-In-Place": "1" } });
    const fresh = response.ok && Page.parse(await response.text()).getElementById(id);
    const old = document.getElementById(id);
    if (fresh && old?.dataset.src === src) Page.merge(old, fresh, { keepInput: true });
  }

  for (let second = 1; ; second++) {
    await new Promise((resume) => setTimeout(resume, 1000));
    for (const element of document.hidden ? [] : document.querySelectorAll("[data-every]")) {
      if (second % element.dataset.every === 0) await load(element).catch(() => {});
    }
  }
})();
